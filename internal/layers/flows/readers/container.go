package readers

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

const defaultMaxHeld = 1 << 30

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

func (s *splitter) splitContainer(container format.Container, file *io.SectionReader, opts Options) error {
	if err := s.failure(); err != nil {
		return err
	}
	if file == nil || compressed(file) {
		held, err := io.ReadAll(&limited{reader: io.MultiReader(bytes.NewReader(s.data), s.content), limit: cmp.Or(opts.MaxHeld, defaultMaxHeld)})
		if errors.Is(err, ErrTooLarge) {
			return fmt.Errorf("%w; give it as a plain file, which need not be held in memory", err)
		} else if err != nil {
			return err
		}
		file = inMemory(held)
	}
	if opts.MaxBytes > 0 && file.Size() > opts.MaxBytes {
		return tooLarge(opts.MaxBytes)
	}
	return container(file, opts.MaxBytes, s.emit)
}

func compressed(file io.ReaderAt) bool {
	var magic [2]byte
	n, _ := file.ReadAt(magic[:], 0) // the container reports a file that cannot be read
	return isGzip(magic[:n])
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
