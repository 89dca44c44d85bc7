package upload

import (
	"bytes"
	"io"
)

const gzipMagic, parquetMagic = "\x1f\x8b", "PAR1"

// memory is a reader whose bytes can be had without a copy.
type memory struct {
	*bytes.Reader
	data []byte
}

func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

func from(content *io.SectionReader, offset int64) *io.SectionReader {
	return io.NewSectionReader(content, offset, content.Size()-offset)
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(memory{bytes.NewReader(data), data}, 0, int64(len(data)))
}

// heldBytes returns the content if it is in memory.
func heldBytes(content *io.SectionReader) (data []byte, held bool) {
	outer, offset, size := content.Outer()
	switch outer := outer.(type) {
	case memory:
		data = outer.data
		held = true
	case *io.SectionReader:
		data, held = heldBytes(outer)
	}
	if !held {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}

func allBytes(content *io.SectionReader) ([]byte, error) {
	if data, held := heldBytes(content); held {
		return data, nil
	}
	data := make([]byte, content.Size())
	_, err := io.ReadFull(fromStart(content), data)
	return data, err
}

func startsWith(content io.ReaderAt, magic string) bool {
	start := make([]byte, len(magic))
	n, _ := content.ReadAt(start, 0) // whoever reads the content reports a failure
	return string(start[:n]) == magic
}
