package readers

import (
	"bytes"
	"io"

	"github.com/svcmap/svcmap/internal/readers/format"
)

// maxHeld limits a container that is held in memory because it comes through a pipe or compressed.
const maxHeld = 1 << 30

// randomAccess returns the unread part of r, or nil if r is only a stream.
func randomAccess(r io.Reader) *io.SectionReader {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if _, errBack := file.Seek(at, io.SeekStart); err != nil || errBack != nil {
		return nil
	}
	return io.NewSectionReader(file, at, end-at)
}

func (s *splitter) splitContainer(container format.Container, file *io.SectionReader, maxBytes int64) error {
	if err := s.failure(); err != nil {
		return err
	}
	if file == nil || compressed(file) {
		held, err := io.ReadAll(&limited{reader: io.MultiReader(bytes.NewReader(s.data), s.content), limit: maxHeld})
		if err != nil {
			return err
		}
		file = inMemory(held)
	}
	if maxBytes > 0 && file.Size() > maxBytes {
		return tooLarge(maxBytes)
	}
	return container(file, maxBytes, s.emit)
}

func compressed(file io.ReaderAt) bool {
	var magic [2]byte
	n, _ := file.ReadAt(magic[:], 0) // the container reports a file that cannot be read
	return isGzip(magic[:n])
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
