package traces

import "math/bits"

// Observer is told what a trace shows.
type Observer interface {
	Call(Call)
	// Unpaired is given each span whose other side is missing.
	Unpaired(*Span)
}

// What pairing notes about a span.
const (
	// answered: a child has taken over the span's call.
	answered uint8 = 1 << iota
	// repeated: a sibling stands for the same call.
	repeated
	// passive: a proxy's span of a call that others tell of.
	passive
	// presumed: its parent was found by its time.
	presumed
)

const none = -1

// pairer pairs one trace at a time.
type pairer struct {
	shapes *Shapes
	spans  []Span
	// These go by the spans.
	shapesOf []*Shape
	parents  []int32
	notes    []uint8
	// sampled is the span that records the sampling of the whole trace.
	sampled *Span
	// deliveries are the spans that count once for each parent and service.
	deliveries []int32
	// gateways holds, for a span whose call passed one, the gateway's span. sidecars pairs sidecars with their services.
	gateways map[int32]*Span
	sidecars [][2]*Span
	// strays are servers whose parent is no client, and waiting the clients beside them.
	strays, waiting []int32
}

func (p *pairer) shape(i int32) *Shape { return p.shapesOf[i] }

// relate finds each span's parent. The spans are distinct, and in the order of Set.compare.
func (p *pairer) relate(shapes *Shapes, spans []Span) {
	p.shapes = shapes
	p.spans = spans
	p.sampled = nil
	p.parents = p.parents[:0]
	p.notes = append(p.notes[:0], make([]uint8, len(spans))...)
	p.deliveries = p.deliveries[:0]
	p.shapesOf = p.shapesOf[:0]
	proxied := false
	for i := range spans {
		p.shapesOf = append(p.shapesOf, shapes.list[spans[i].Shape])
		proxied = proxied || p.shapesOf[i].role != application
	}
	for i := range int32(len(spans)) {
		p.parents = append(p.parents, p.parentOf(i))
	}
	p.gateways = nil
	p.sidecars = p.sidecars[:0]
	if proxied {
		p.seeThroughProxies()
	}
	for i := range int32(len(spans)) {
		if p.notes[i]&passive != 0 {
			continue
		}
		parent := p.parents[i]
		own := p.shape(i)
		if own.is(WeighsTrace) && !own.is(Link) && p.sampled == nil {
			p.sampled = &spans[i]
		}
		if p.fragment(i) {
			p.notes[i] |= repeated
		}
		if parent != none && answers(own, p.shape(parent)) {
			p.notes[parent] |= answered
		}
		if p.delivery(i, parent) {
			p.deliveries = append(p.deliveries, i)
		}
	}
	p.markRepeats()
	p.adoptStrays()
}

// fragment reports whether a shared span is only a part of another. A whole one has a time of its own and a duration.
func (p *pairer) fragment(i int32) bool {
	if !p.shape(i).is(Shared) || p.whole(i) {
		return false
	}
	for j := range p.withID(p.spans[i].ID) {
		sameServer := p.shape(j).is(Shared) && p.shape(j).Service == p.shape(i).Service
		untimed := p.spans[i].Instance == 0 && j > i
		if sameServer && (untimed || p.whole(j)) && near(&p.spans[i], &p.spans[j]) {
			return true
		}
	}
	return false
}

func (p *pairer) whole(i int32) bool { return p.spans[i].Instance != 0 && p.spans[i].Duration > 0 }

// answers reports whether the child, rather than the parent's peer, tells where the parent's call went.
func answers(child, parent *Shape) bool {
	switch {
	case child.Service == "":
		return false
	case parent.Kind == Consumer:
		return child.Kind == Consumer && child.sameService(parent) && !child.is(Link)
	case parent.Kind == Producer:
		return !child.sameService(parent) || child.Kind == Consumer
	case child.is(Link):
		return child.Kind == Server
	}
	return !child.sameService(parent) || child.Kind == Server || child.Kind == Client && (child.Called != "" || parent.Called == "")
}

// maxHalves is how many spans with one id are looked at, which keeps pairing linear.
const maxHalves = 16

// parentOf looks past no missing span but the client's half of a shared one.
func (p *pairer) parentOf(i int32) int32 {
	span := &p.spans[i]
	own := p.shape(i)
	if own.is(Shared) || own.Kind == Server && p.hasTwin(i) {
		for j := range p.withID(span.ID) {
			if half := p.shape(j); !half.is(Shared) && half.Kind != Server && near(span, &p.spans[j]) {
				return j
			}
		}
		if own.is(Shared) && own.Kind != Server {
			return none
		}
	}
	if span.Parent == 0 || span.Parent == span.ID {
		return none
	}
	best := int32(none)
	bestRank := -1
	for j := range p.withID(span.Parent) {
		if rank := p.rank(own, j); rank > bestRank && near(span, &p.spans[j]) {
			best = j
			bestRank = rank
		}
	}
	// A shared span's parent is that of its missing half. If it is a client too, a service with no spans lay between.
	if own.is(Shared) && best != none && p.shape(best).Kind == Client {
		return none
	}
	return best
}

// rank prefers, of the halves of a shared span, the child's own service and then the server.
func (p *pairer) rank(child *Shape, j int32) (rank int) {
	if !p.hasTwin(j) {
		return 0
	}
	half := p.shape(j)
	if half.Service == child.Service {
		rank += 2
	}
	if half.is(Shared) || half.Kind == Server {
		rank++
	}
	return rank
}

func (p *pairer) hasTwin(i int32) bool {
	return i > 0 && p.spans[i-1].ID == p.spans[i].ID || int(i)+1 < len(p.spans) && p.spans[i+1].ID == p.spans[i].ID
}

// firstFrom returns the first span whose id is not lower. It bisects with no branch, since random ids defeat their prediction.
func (p *pairer) firstFrom(id uint64) int {
	first := 0
	for left := len(p.spans); left > 0; left /= 2 {
		_, lower := bits.Sub64(p.spans[first+left/2].ID, id, 0)
		first += int(lower) * ((left + 1) / 2)
	}
	return first
}

func (p *pairer) withID(id uint64) func(func(int32) bool) {
	return func(yield func(int32) bool) {
		first := p.firstFrom(id)
		for j := first; j < min(len(p.spans), first+maxHalves) && p.spans[j].ID == id; j++ {
			if !yield(int32(j)) {
				return
			}
		}
	}
}
