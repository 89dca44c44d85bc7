package oldtopology

// SlotSeconds is how finely the rows of unnamed addresses are divided by time. It is less than networks take to give an
// address to its next holder.
const SlotSeconds = 10

const (
	secondBits = 9
	secondMask = 1<<secondBits - 1
)

// Times bounds the starts of some records within their window. The zero value holds none.
type Times struct {
	// left counts from the first start to the window's end, so that both fields merge by their maximum.
	left, until uint16
}

// SecondOf is the place of a start in its window.
func SecondOf(start int64) uint16 { return uint16(max(start, 0) % WindowSeconds) }

// OneTime is the Times of a single start.
func OneTime(start int64) Times {
	second := SecondOf(start)
	return Times{left: WindowSeconds - second, until: second + 1}
}

// Merge widens t by other.
func (t *Times) Merge(other Times) {
	t.left = max(t.left, other.left)
	t.until = max(t.until, other.until)
}

func (t Times) in(w Window) stretch {
	whole := w.stretch()
	return stretch{from: whole.until - int64(t.left), until: whole.from + int64(t.until)}
}

// stretch is a half-open range of Unix seconds.
type stretch struct{ from, until int64 }

func (w Window) stretch() stretch {
	return stretch{from: int64(w) * WindowSeconds, until: (int64(w) + 1) * WindowSeconds}
}

func (s stretch) within(other stretch) stretch {
	return stretch{from: max(s.from, other.from), until: min(s.until, other.until)}
}

// presence is when something was seen in one period: exactly at its first and last, and by window in between.
type presence struct {
	stretch
	windows windowSet
}

// add reports whether the presence grew.
func (p *presence) add(w Window, times Times) bool {
	before := *p
	more := times.in(w)
	if p.windows == (windowSet{}) {
		p.stretch = more
	}
	p.from = min(p.from, more.from)
	p.until = max(p.until, more.until)
	p.windows.add(w)
	return *p != before
}

func (p *presence) listWindows() []Window { return p.windows.list(WindowAt(p.from).Period()) }

func (p *presence) appendTo(words []uint64) []uint64 {
	return append(words, uint64(p.from), uint64(p.until), p.windows[0], p.windows[1])
}

func presenceOf(words []uint64) presence {
	return presence{stretch{from: int64(words[0]), until: int64(words[1])}, windowSet(words[2:])}
}
