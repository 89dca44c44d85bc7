package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
)

// A backup is this line, and then frames: a length (4 bytes), a record compressed with S2, and a checksum (8 bytes)
// that is seeded with the one before, so that no frame can be lost or moved.
const (
	magic, version = "svcmap backup ", "1"
	firstLine      = magic + version + "\n"
	// maxRecord is above the largest value that a store takes.
	maxRecord = 1<<30 + 16<<20
)

// The reasons for refusing a backup.
var (
	ErrNotABackup = errors.New("this is not a svcmap backup")
	ErrCutOff     = errors.New("the backup is cut off")
	ErrDamaged    = errors.New("the backup is damaged")
	ErrVersion    = errors.New("the backup was made by another version of svcmap")
)

type frameWriter struct {
	out          io.Writer
	sum          uint64
	plain, frame []byte
}

func (w *frameWriter) write(record *messages.BackupRecord) (err error) {
	if w.plain, err = (proto.MarshalOptions{}).MarshalAppend(w.plain[:0], record); err != nil {
		return err
	}
	if len(w.plain) > maxRecord {
		return fmt.Errorf("a value has %d bytes, which is more than a backup can hold", len(w.plain))
	}
	if need := 4 + s2.MaxEncodedLen(len(w.plain)) + 8; len(w.frame) < need {
		w.frame = make([]byte, need)
	}
	size := len(s2.Encode(w.frame[4:], w.plain))
	binary.BigEndian.PutUint32(w.frame, uint32(size))
	w.sum = xxh3.HashSeed(w.frame[4:4+size], w.sum)
	_, err = w.out.Write(binary.BigEndian.AppendUint64(w.frame[:4+size], w.sum))
	return err
}

type frameReader struct {
	in     *bufio.Reader
	sum    uint64
	offset int64
	frame  bytes.Buffer
	plain  []byte
}

func (r *frameReader) begin() error {
	start, err := r.in.Peek(len(firstLine))
	switch line := string(start); {
	case line == firstLine:
		_, err = r.take(len(firstLine))
		return err
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case strings.HasPrefix(firstLine, line):
		return fmt.Errorf("%w after %d bytes", ErrCutOff, len(line))
	case strings.HasSuffix(line, "\r"):
		return fmt.Errorf("%w: its line ends were changed, as by a copy in text mode", ErrDamaged)
	case strings.HasPrefix(line, magic):
		return ErrVersion
	}
	return fmt.Errorf("%w; if it was compressed or saved as text, undo that first", ErrNotABackup)
}

// take needs no more memory than there is input, whatever a damaged length says.
func (r *frameReader) take(size int) ([]byte, error) {
	r.frame.Reset()
	n, err := io.CopyN(&r.frame, r.in, int64(size))
	r.offset += n
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w after %d bytes", ErrCutOff, r.offset)
	}
	return r.frame.Bytes(), err
}

func (r *frameReader) read() (*messages.BackupRecord, error) {
	damaged := fmt.Errorf("%w in the frame at byte %d", ErrDamaged, r.offset)
	length, err := r.take(4)
	if err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(length))
	if size > s2.MaxEncodedLen(maxRecord) {
		return nil, damaged
	}
	frame, err := r.take(size + 8)
	if err != nil {
		return nil, err
	}
	r.sum = xxh3.HashSeed(frame[:size], r.sum)
	if plainSize, err := s2.DecodedLen(frame[:size]); r.sum != binary.BigEndian.Uint64(frame[size:]) || err != nil || plainSize > maxRecord {
		return nil, damaged
	}
	record := &messages.BackupRecord{}
	if r.plain, err = s2.Decode(r.plain[:cap(r.plain)], frame[:size]); err != nil || proto.Unmarshal(r.plain, record) != nil {
		return nil, damaged
	}
	return record, nil
}

func (r *frameReader) end() error {
	_, err := r.in.ReadByte()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		err = fmt.Errorf("%w: more follows its end", ErrDamaged)
	}
	return err
}
