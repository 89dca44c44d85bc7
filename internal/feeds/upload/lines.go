package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// sendLines sends an input that can be cut after any line.
//
// A piece is named by the hash of the input up to and including its first line, and has a hash for each of its lines.
// A sender follows stored pieces for as long as their hashes match, and only then starts a piece of its own. So every
// sender of the same beginning meets the same names, and each line is in one piece however the inputs were cut.
// In a new piece, the server looks for lines that other inputs have after a different beginning.
func (t *transfer) sendLines(ctx context.Context) error {
	size := cmp.Or(t.PieceSize, DefaultPieceSize)
	for f := t.feed; ; {
		lines := wholeLines(f.data, size)
		if len(lines) == 0 || len(t.at.stored.Hashes) == 0 {
			if err := t.fillLines(ctx, size); err != nil {
				return err
			}
			lines = wholeLines(f.data, size)
		}
		switch err := f.failed(); {
		case err != nil && (t.patient || len(lines) == 0 || !errors.Is(err, readers.ErrTruncated)):
			return err
		case len(lines) == 0 && f.ended:
			return t.sendUnfinished(ctx)
		case len(lines) == 0:
			continue
		}
		next, passed, err := t.step(ctx, lines)
		if err != nil || passed == 0 {
			return err
		}
		next.pass(lines[:passed], t.Options)
		t.at = next
		f.data = f.data[passed:]
	}
}

// fillLines keeps only the start of a line that is far too long, which is enough to report it.
func (t *transfer) fillLines(ctx context.Context, size int) error {
	f := t.feed
	if len(wholeLines(f.data, size)) > 0 {
		return f.fill(ctx, size)
	}
	if len(f.data) > longestLine+1 {
		// The cursor no longer fits the file, whose tail then sends a follower back to the start.
		f.data = f.data[:longestLine+1]
	}
	return f.fill(ctx, max(size, len(f.data)+1))
}

// step passes some of the lines, by finding them stored or by storing them. It passes none if they are refused.
func (t *transfer) step(ctx context.Context, lines []byte) (next Cursor, passed int, err error) {
	for at := t.at; ; {
		if next, passed = at.match(lines); passed > 0 {
			return next, passed, t.passKnown(ctx, at, lines[:passed])
		}
		if at.unchecked {
			return at, 0, fmt.Errorf("its first %d lines or so are those of a file whose line hashes have been "+
				"thinned, and then it differs; exactly where is not known, so send the new lines as a file of their "+
				"own", at.Line)
		}
		name := at.nextName(lines)
		stored, err := t.find(ctx, name)
		if err != nil {
			return at, 0, err
		}
		if len(stored.Hashes) == 0 {
			if next, passed, err = t.store(ctx, name, lines); !errors.Is(err, ErrTaken) {
				return next, passed, err
			}
			continue
		}
		at.enter(name, stored)
		if _, fits := at.match(wholeFirstLine(lines)); fits == 0 {
			return at, 0, fmt.Errorf("the stored piece %s does not fit its name", name)
		}
	}
}

func wholeFirstLine(lines []byte) []byte {
	_, rest := format.NextLine(lines)
	return lines[:len(lines)-len(rest)]
}

// passKnown deals with lines that the piece at the cursor has.
func (t *transfer) passKnown(ctx context.Context, at Cursor, lines []byte) error {
	return t.known(ctx, at.stored, int64(len(lines)), func() Piece {
		_, _, hashes := at.cut(at.After, lines)
		return Piece{Name: at.After, Hashes: hashes, Place: at.Place, Head: at.head, Content: inMemory(lines)}
	})
}

// store sends a piece. Once an input has proved usable, even a piece of nothing but bad lines is kept, so that the next
// has a place to start. Before that it is not, so that the input can be sent again with the right options.
func (t *transfer) store(ctx context.Context, name string, lines []byte) (next Cursor, size int, err error) {
	next, size, hashes := t.at.cut(name, lines)
	finished := lines[len(lines)-1] == '\n'
	piece := Piece{Name: name, Hashes: hashes, Place: t.at.Place, Head: t.at.head, Content: inMemory(lines[:size])}
	piece.Input = next.Input
	piece.Keep = t.at.Begun() && finished
	answer, err := t.put(ctx, piece)
	switch {
	case err != nil:
		return next, 0, err
	case !answer.Refused:
		return next, size, t.account(answer)
	case finished && answer.Records.Read == 0:
		// Only blank lines or headers so far: they cost nothing to keep, and records may follow.
		piece.Keep = true
		_, err = t.put(ctx, piece)
		return next, size, err
	case len(answer.Waiting) > 0 && (size < len(t.feed.data) || !t.feed.ended):
		// The options are right, and later lines may be of a time that counts.
		piece.Keep = true
		if answer, err = t.put(ctx, piece); err != nil {
			return next, 0, err
		}
		return next, size, t.account(answer)
	case !finished && t.patient && len(answer.Waiting) == 0:
		return next, 0, nil
	}
	err = t.account(answer)
	if t.at.Begun() {
		err = nil
	}
	return next, 0, err
}

// sendUnfinished sends a last line that has no newline. If the input may go on, readers take it only if it is evidently
// whole, and then it has the hash that it will have with its newline. The cursor stays before it.
func (t *transfer) sendUnfinished(ctx context.Context) error {
	line := t.feed.data
	if t.at.unchecked {
		t.Log().Warn("a file passes for a shorter copy of one whose line hashes have been thinned; "+
			"if its last lines are new, send them as a file of their own", "file", t.name)
	}
	if len(line) == 0 {
		return nil
	}
	if t.posted || !t.patient && !readers.EndsWithBlock(t.at.offset+int64(len(line))) {
		line = slices.Concat(line, []byte{'\n'})
	}
	_, _, err := t.step(ctx, line)
	return err
}
