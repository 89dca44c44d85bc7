package ingest

import (
	"bytes"
	"io"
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
