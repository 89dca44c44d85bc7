package upload

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const (
	// smallBody is what any connection may hold in memory.
	smallBody = 64 << 10
	// LargestBuffer takes a piece with its head and line hashes. A body of unknown size gets one of usualBuffer.
	LargestBuffer = 32 << 20
	usualBuffer   = 8 << 20
	// bodiesOnDisk is how many of the largest bodies may wait in files.
	bodiesOnDisk = 2
)

// spool holds bodies until they have arrived, so that a slow sender takes nothing that another needs: when the
// buffers are in use, bodies go to files, and those are charged only for what has been sent.
type spool struct {
	limits       Limits
	memory, disk *semaphore.Weighted
	// buffers is by the power of two of their size.
	buffers [bits.UintSize]sync.Pool
}

func newSpool(limits Limits) *spool {
	return &spool{
		limits: limits, memory: semaphore.NewWeighted(max(limits.Buffers, usualBuffer)),
		disk: semaphore.NewWeighted(max(bodiesOnDisk*limits.MaxBody, DefaultMaxBody)),
	}
}

// hold reads a body of the given size, which is negative if unknown. Call release even after an error.
func (s *spool) hold(body io.Reader, size int64) (content *io.SectionReader, release func(), err error) {
	release = func() {}
	if size > s.limits.MaxBody {
		return nil, release, s.tooLarge()
	}
	held, err := readOn(body, make([]byte, 0, min(uint64(size), smallBody)+1))
	class := bits.Len64(uint64(size))
	if size < 0 {
		class = bits.Len(usualBuffer - 1)
	}
	if err == nil && size < LargestBuffer && s.memory.TryAcquire(1<<class) {
		buffer, spare := s.buffers[class].Get().(*[]byte)
		if !spare {
			buffer = new(make([]byte, 1<<class))
		}
		release = func() {
			s.buffers[class].Put(buffer)
			s.memory.Release(1 << class)
		}
		held, err = readOn(body, append((*buffer)[:0], held...))
	}
	switch {
	case int64(len(held)) > s.limits.MaxBody:
		return nil, release, s.tooLarge()
	case errors.Is(err, io.EOF):
		return inMemory(held), release, nil
	case err != nil:
		return nil, release, fmt.Errorf("read the body: %w", err)
	}
	defer release()
	return s.onDisk(io.MultiReader(inMemory(held), body))
}

// readOn fills the buffer's capacity. Unlike io.ReadFull, it tells the end of a body from a broken connection.
func readOn(body io.Reader, buffer []byte) (_ []byte, err error) {
	for len(buffer) < cap(buffer) && err == nil {
		var n int
		n, err = body.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
	}
	return buffer, err
}

func (s *spool) onDisk(body io.Reader) (content *io.SectionReader, release func(), err error) {
	file, err := TempFile(s.limits.TempDir)
	if err != nil {
		return nil, func() {}, admit.Unavailable(err)
	}
	charged := &chargedFile{spool: s, file: file}
	_, err = io.Copy(charged, body)
	return io.NewSectionReader(file, 0, charged.size), func() { _ = file.Close(); s.disk.Release(charged.size) }, err
}

func (s *spool) tooLarge() error {
	return fmt.Errorf("%w: the body is over the server's --max-body of %d bytes", readers.ErrTooLarge, s.limits.MaxBody)
}

type chargedFile struct {
	spool *spool
	file  *os.File
	size  int64
}

func (c *chargedFile) Write(p []byte) (int, error) {
	if c.size+int64(len(p)) > c.spool.limits.MaxBody {
		return 0, c.spool.tooLarge()
	}
	if room := c.spool.limits.Room; room != nil {
		if err := room(); err != nil {
			return 0, admit.Unavailable(err)
		}
	}
	if !c.spool.disk.TryAcquire(int64(len(p))) {
		return 0, admit.ErrBusy
	}
	c.size += int64(len(p))
	if n, err := c.file.Write(p); err != nil {
		return n, admit.Unavailable(err)
	}
	return len(p), nil
}

// TempFile has no name, so that not even a killed process leaves it behind.
func TempFile(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, ".svcmap-body-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
