package ingest

import (
	"bytes"
	"io"

	"github.com/svcmap/svcmap/internal/readers"
)

const gzipMagic, parquetMagic = "\x1f\x8b", "PAR1"

func fromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func startsWith(content io.ReaderAt, magic string) bool {
	start := make([]byte, len(magic))
	n, _ := content.ReadAt(start, 0) // whoever reads the content reports a failure
	return string(start[:n]) == magic
}

func packedParquet(content *io.SectionReader) bool {
	if !startsWith(content, gzipMagic) {
		return false
	}
	var magic [4]byte
	if plain, err := readers.Decompress(fromStart(content)); err == nil {
		_, _ = io.ReadFull(plain, magic[:]) // as in startsWith
	}
	return string(magic[:]) == parquetMagic
}
