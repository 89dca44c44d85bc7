package upload

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// shortestName is the fewest bytes that a piece of an uncut input is named by.
const shortestName = 64

// The names of a document's pieces start with one of these.
const startName, wholeName = "start-", "all-"

func isDocument(name string) bool {
	return strings.HasPrefix(name, startName) || strings.HasPrefix(name, wholeName)
}

func (t *transfer) sendWhole(ctx context.Context) error {
	content, release, err := t.holdWhole(ctx)
	if err != nil {
		return err
	}
	defer release()
	return t.sendDocument(ctx, content)
}

// sendDocument sends an input that cannot be cut at lines, as one piece. Protobuf and JSON envelopes can grow or be
// joined, so what it starts with is left out for as long as that is stored.
func (t *transfer) sendDocument(ctx context.Context, content *io.SectionReader) error {
	// passed keeps one stored document from standing for two equal ones in this input.
	passed := map[string]bool{}
	// first names the part at which content starts, once that is passed.
	var first string
	for offset := int64(0); offset < content.Size(); {
		found, err := t.findStored(ctx, content, offset)
		if err == nil && found.end == 0 && offset > 0 {
			var joined storedPart
			joined, err = t.findStored(ctx, from(content, offset), 0)
			if joined.end > 0 && !passed[joined.name] {
				content = from(content, offset)
				offset = 0
				found = joined
			}
		}
		if err != nil {
			return err
		}
		if found.end == 0 {
			if err := t.storeDocument(ctx, found.name, first, content, offset); !errors.Is(err, ErrTaken) {
				return err
			}
			continue
		}
		part := io.NewSectionReader(content, offset, found.end-offset)
		again := func() Piece { return Piece{Name: found.name, Hashes: found.Hashes, Content: part} }
		if err := t.known(ctx, found.Stored, part.Size(), again); err != nil {
			return err
		}
		passed[found.name] = true
		if offset == 0 {
			first = found.name
		}
		offset = found.end
	}
	return nil
}

func (t *transfer) storeDocument(
	ctx context.Context, name, first string, content *io.SectionReader, offset int64,
) error {
	hashes, err := fingerprintOf(content, content.Size())
	if err != nil {
		return err
	}
	piece := Piece{Name: name, Hashes: hashes, Place: Place{After: first}, Content: from(content, offset)}
	answer, err := t.put(ctx, piece)
	if err != nil {
		return err
	}
	return t.account(answer)
}

// holdWhole returns all of the input, from a file if it is large.
func (t *transfer) holdWhole(ctx context.Context) (content *io.SectionReader, release func(), err error) {
	f := t.feed
	for !f.ended && len(f.data) < DefaultPieceSize {
		if err := f.fill(ctx, DefaultPieceSize); err != nil {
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
	file, err := TempFile("")
	if err != nil {
		return nil, nil, err
	}
	var size int64
	for err == nil && (len(f.data) > 0 || !f.ended) {
		_, err = file.Write(f.data)
		size += int64(len(f.data))
		f.data = nil
		err = errors.Join(err, f.fill(ctx, blockSize), f.failed())
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, size), func() { _ = file.Close() }, nil
}

// storedPart is a piece that holds a document up to end. If end is zero, there is none, and the name is a free one.
type storedPart struct {
	Stored
	name string
	end  int64
}

// findStored looks for a stored piece that starts at offset and is part of the content.
//
// A piece is named by the content up to the largest power of two within it, so a longer input meets that name among a
// few. If another input has the name, it is named by all of its content.
func (t *transfer) findStored(ctx context.Context, content *io.SectionReader, offset int64) (storedPart, error) {
	names, err := namesOf(content, offset)
	if err != nil {
		return storedPart{}, err
	}
	ownNames := max(len(names)-2, 0)
	var free string
	for i := len(names) - 1; i >= 0 && (i >= ownNames || !t.copiesOnly); i-- {
		stored, err := t.find(ctx, names[i])
		if err != nil {
			return storedPart{}, err
		}
		if len(stored.Hashes) < 8 {
			if i >= ownNames {
				free = names[i]
			}
			continue
		}
		end := int64(binary.BigEndian.Uint64(stored.Hashes))
		if end <= offset || end > content.Size() {
			continue
		}
		ours, err := fingerprintOf(content, end)
		if err != nil || bytes.Equal(ours, stored.Hashes) {
			return storedPart{stored, names[i], end}, err
		}
	}
	if free == "" {
		return storedPart{}, errors.New("a stored piece does not fit its name")
	}
	return storedPart{name: free}, nil
}

// namesOf lists the names by 64, 128, 256... bytes from offset, and last the name by all.
func namesOf(content *io.SectionReader, offset int64) (names []string, err error) {
	hash := xxh3.New()
	rest := fromStart(content)
	for size, hashed := int64(shortestName), int64(0); offset+size <= content.Size(); size, hashed = 2*size, offset+size {
		if _, err := io.CopyN(hash, rest, offset+size-hashed); err != nil {
			return nil, err
		}
		names = append(names, startName+nameOf(hash.Sum128()))
	}
	_, err = io.Copy(hash, rest)
	return append(names, wholeName+nameOf(hash.Sum128())), err
}

// fingerprintOf is the size and the hash of the content up to end.
func fingerprintOf(content *io.SectionReader, end int64) ([]byte, error) {
	hash := xxh3.New()
	_, err := io.Copy(hash, io.NewSectionReader(content, 0, end))
	sum := hash.Sum128().Bytes()
	return append(binary.BigEndian.AppendUint64(nil, uint64(end)), sum[:]...), err
}
