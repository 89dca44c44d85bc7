package upload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// HTTPFeed names the feed of requests.
const HTTPFeed = "http"

// postedPieceSize bounds the memory in which a body is unpacked.
const postedPieceSize = 4 << 20

// body is a request that counts wholly or not at all. It is sent as a file is, but all its pieces are in one write.
type body struct {
	content *io.SectionReader
	options readers.Options
	// key names the receipt of its idempotency key, if it has one, and digest tells it from other bodies.
	key, digest string
}

func (b *body) setKey(key string) error {
	digest := xxh3.New()
	if _, err := io.Copy(digest, fromStart(b.content)); err != nil {
		return admit.Unavailable(err)
	}
	b.key = fmt.Sprintf("%s%.16x", keyClaim, sha256.Sum256([]byte(key)))
	b.digest = nameOf(digest.Sum128())
	return nil
}

// Post stores a body, whose idempotency key may be empty.
//
// A key says that the body is not that of any other key, so it counts even if its lines are known. The exception is the
// first key to bring nothing but lines that came without one: it adopts those, as the same delivery by another way.
func (r *Receiver) Post(
	ctx context.Context, content *io.SectionReader, options readers.Options, key string,
) (Answer, error) {
	b := body{content: content, options: options}
	if key != "" {
		if err := b.setKey(key); err != nil {
			return Answer{}, err
		}
	}
	// A small body with new lines nearly always has a new key, and its commit fails if not. That saves a read.
	if b.content.Size() > smallBody || r.mayHaveFormat1(ctx) {
		if answer, err := r.repeatOf(ctx, b); err != nil || answer.Records != nil {
			return answer, err
		}
	}
	err := r.awaitInventory(ctx, b)
	var answer Answer
	if err == nil {
		answer, err = r.take(ctx, HTTPFeed, b.content, func(w *write) (Answer, error) { return w.commitBody(ctx, b) })
	}
	if err != nil && !errors.Is(err, admit.ErrUnavailable) {
		// A repeat gets its first answer, though its records may be too old by now.
		if first, failure := r.repeatOf(ctx, b); failure != nil || first.Records != nil {
			return first, failure
		}
	}
	return answer, err
}

func (w *write) commitBody(ctx context.Context, b body) (Answer, error) {
	w, err := w.addBodyOrAdopt(ctx, b)
	if err != nil {
		return Answer{}, err
	}
	if !w.fresh || w.turn.conflicts > 0 { // a conflict may have been over the key
		if answer, err := w.repeatOf(ctx, b); err != nil || answer.Records != nil {
			return answer, err
		}
	}
	if err := w.begin(ctx); err != nil { // a body may have no piece at all
		return Answer{}, err
	}
	records := w.answer().Records
	if !w.usable(records) {
		return Answer{}, unusable(records)
	}
	if b.key != "" {
		w.claims = append(w.claims, w.claimOf(&receipt{name: b.key, Sender: b.digest, Records: records}))
	}
	return Answer{Records: records}, w.commit(ctx)
}

// repeatOf returns the answer that the body's key was given before, or the zero Answer.
func (r *Receiver) repeatOf(ctx context.Context, b body) (Answer, error) {
	if b.key == "" {
		return Answer{}, nil
	}
	found, _, err := r.findReceipt(ctx, b.key, b.key)
	if found.Records != nil && found.Sender != b.digest {
		return Answer{}, ErrKeyReused
	}
	return Answer{Records: found.Records}, err
}

// addBodyOrAdopt returns the write to commit, which is another one after an adoption.
func (w *write) addBodyOrAdopt(ctx context.Context, b body) (*write, error) {
	w.keyed = b.key != ""
	end, err := w.addBody(ctx, b)
	if err != nil || !w.keyed || w.fresh || w.metKey || end == "" {
		return w, err
	}
	adoption := adoptionClaim + end
	values, err := w.claimed(ctx, claimGroup, adoption)
	if err != nil || values[0] != nil {
		return w, err
	}
	adopting := w.newWrite(HTTPFeed, w.turn)
	adopting.claims = []source.Claim{adopting.claimOf(&receipt{name: adoption})}
	_, err = adopting.addBody(ctx, b)
	return adopting, err
}

// addBody returns a name for the place at which the body ends, which is the same however it is packed.
func (w *write) addBody(ctx context.Context, b body) (end string, err error) {
	w.posted = true
	content, head, err := w.unpack(b)
	if err != nil {
		return "", err
	}
	shape := readers.ShapeOf(head, b.options)
	if shape == readers.OtherLayer || len(bytes.TrimSpace(head)) == 0 {
		if err := w.begin(ctx); err != nil {
			return "", err
		}
		// Spans and samples count once by their own identity, and a scrape with no times is a new one each time.
		return "", w.decode(ctx, Piece{Options: b.options}, b.content, w.batch)
	}
	to := &staged{write: w, hopeful: shape == readers.OnLines}
	t := &transfer{Sender: &Sender{To: to, Options: b.options, PieceSize: postedPieceSize}, name: bodyName, posted: true}
	t.copiesOnly = w.keyed
	if shape == readers.OnLines {
		err = t.sendBody(ctx, b.content, content)
		return to.end, err
	}
	document, release, err := w.holdDocument(b, shape)
	defer release()
	if err == nil {
		err = t.sendDocument(ctx, document)
	}
	return to.end, err
}

// unpack returns the start of a body's content, and all of it unless that is the body itself.
func (w *write) unpack(b body) (content io.Reader, head []byte, err error) {
	head, err = allBytes(io.NewSectionReader(b.content, 0, min(b.content.Size(), format.HeadSize)))
	if err != nil || !readers.Packed(head) && leadingZeros(head) < shortestHole {
		return nil, head, err
	}
	if content, err = readers.Content(fromStart(b.content), w.limits.MaxBody); err != nil {
		return nil, nil, err
	}
	content = skipHole(content)
	head, err = io.ReadAll(io.LimitReader(content, format.HeadSize))
	return io.MultiReader(bytes.NewReader(head), content), head, err
}

// holdDocument unpacks a body that cannot be cut at lines. Call release even after an error.
func (w *write) holdDocument(b body, shape readers.Shape) (_ *io.SectionReader, release func(), err error) {
	start := make([]byte, len(gzipMagic))
	if n, _ := b.content.ReadAt(start, 0); !readers.Packed(start[:n]) {
		return b.content, func() {}, nil
	}
	limit := w.limits.MaxBody
	if shape != readers.Stream {
		limit = min(limit, maxHeld)
	}
	content, err := readers.Content(fromStart(b.content), limit)
	if err != nil {
		return nil, func() {}, err
	}
	return w.spool.hold(content, -1)
}

// sendBody sends the lines of a body, which are in unpacked if that is not nil.
func (t *transfer) sendBody(ctx context.Context, raw *io.SectionReader, unpacked io.Reader) error {
	// Nothing may be left reading the body, whose buffer goes to another request.
	defer t.reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if data, held := heldBytes(raw); held && unpacked == nil {
		t.feed = feedOf(data)
	} else {
		if unpacked == nil {
			unpacked = fromStart(raw)
		}
		t.feed = newFeed(ctx, &t.reading, func() (io.Reader, error) { return unpacked, nil })
	}
	err := t.sendFeed(ctx)
	if errors.Is(err, context.Canceled) {
		return admit.Unavailable(err)
	}
	return err
}

// staged is a write as a Destination. Nothing is durable until its commit.
type staged struct {
	*write
	// hopeful has Find take a piece for new without asking the store. Put asks anyway, together with its other reads.
	hopeful bool
	end     string
}

func (s *staged) Find(ctx context.Context, name string) (Stored, error) {
	if s.hopeful && s.pieces[name] == nil {
		return Stored{}, nil
	}
	found, err := s.piece(ctx, name)
	return found.stored(s.open), err
}

func (s *staged) Put(ctx context.Context, piece Piece) (Answer, error) {
	lines := lineHashes(piece.Hashes).lines()
	if piece.Again {
		lines += piece.AfterLines
	}
	s.end = fmt.Sprint(piece.Name, "/", lines)
	piece.Attempt = ""
	return Answer{Records: &servicemap.Records{}}, s.add(ctx, piece)
}
