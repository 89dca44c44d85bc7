package ingest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// shortestName is the fewest bytes that a piece of an uncut input is named by.
const shortestName = 64

// sendWhole sends an input that cannot be cut at lines, as one piece. If it has grown since it was stored, as a file
// of protobuf or of JSON envelopes can, only what was added is sent.
func (t *transfer) sendWhole(ctx context.Context) error {
	content, release, err := t.holdWhole(ctx)
	if err != nil {
		return err
	}
	defer release()
	for offset := int64(0); offset < content.Size(); {
		stored, free, err := t.findStored(ctx, content, offset)
		if err != nil {
			return err
		}
		if stored > offset {
			t.report.Known, offset = stored, stored
			continue
		}
		marks, err := marksOf(content, content.Size())
		if err != nil {
			return err
		}
		answer, err := t.put(ctx, Piece{Name: free, Marks: marks, Content: io.NewSectionReader(content, offset, content.Size()-offset)}, 0)
		if err == nil {
			return t.account(answer)
		} else if !errors.Is(err, ErrTaken) {
			return err
		}
	}
	return nil
}

// holdWhole returns all of the input, from a file if it is large.
func (t *transfer) holdWhole(ctx context.Context) (content *io.SectionReader, release func(), err error) {
	f := t.feed
	for !f.ended && len(f.data) < pieceSize {
		if err := f.fill(ctx, pieceSize); err != nil {
			return nil, nil, err
		}
	}
	if err := f.failed(); err != nil {
		return nil, nil, err
	}
	// An input that nobody can read, or a small one that is cut short, is not worth sending.
	err = readers.Split("content", inMemory(f.data), t.Options, func(flow.Chunk) error { return nil })
	if err != nil && (f.ended || errors.Is(err, readers.ErrUnknownFormat) && !bytes.HasPrefix(f.data, []byte(parquetMagic))) {
		return nil, nil, errors.Unwrap(err)
	}
	if f.ended {
		return inMemory(f.data), func() {}, nil
	}
	file, err := tempFile("")
	if err != nil {
		return nil, nil, err
	}
	var size int64
	for err == nil && (len(f.data) > 0 || !f.ended) {
		_, err = file.Write(f.data)
		size, f.data = size+int64(len(f.data)), nil
		err = errors.Join(err, f.fill(ctx, blockSize), f.failed())
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, size), func() { _ = file.Close() }, nil
}

// findStored returns the end of a stored piece that starts at offset and is part of the content, or else a free name.
//
// A piece is named by the content up to the largest power of two within it, so a longer input meets that name among a
// few. If another input has the name, it is named by all of its content.
func (t *transfer) findStored(ctx context.Context, content *io.SectionReader, offset int64) (end int64, free string, err error) {
	names, err := namesOf(content, offset)
	for i := len(names) - 1; i >= 0 && err == nil; i-- {
		var marks, ours []byte
		if marks, err = t.marks(ctx, names[i]); len(marks) < 8 {
			if i >= len(names)-2 {
				free = names[i]
			}
			continue
		}
		if end = int64(binary.BigEndian.Uint64(marks)); end > offset && end <= content.Size() {
			if ours, err = marksOf(content, end); bytes.Equal(ours, marks) {
				return end, "", nil
			}
		}
	}
	if err == nil && free == "" {
		err = errors.New("a stored piece does not fit its name")
	}
	return 0, free, err
}

// namesOf lists the names by 64, 128, 256... bytes from offset, and last the name by all.
func namesOf(content *io.SectionReader, offset int64) (names []string, err error) {
	hash, rest := xxh3.New(), fromStart(content)
	for size, hashed := int64(shortestName), int64(0); offset+size <= content.Size(); size, hashed = 2*size, offset+size {
		if _, err := io.CopyN(hash, rest, offset+size-hashed); err != nil {
			return nil, err
		}
		names = append(names, "start-"+nameOf(hash.Sum128()))
	}
	_, err = io.Copy(hash, rest)
	return append(names, "all-"+nameOf(hash.Sum128())), err
}

// marksOf is the size and the hash of the content up to end.
func marksOf(content *io.SectionReader, end int64) ([]byte, error) {
	hash := xxh3.New()
	_, err := io.Copy(hash, io.NewSectionReader(content, 0, end))
	sum := hash.Sum128().Bytes()
	return append(binary.BigEndian.AppendUint64(nil, uint64(end)), sum[:]...), err
}
