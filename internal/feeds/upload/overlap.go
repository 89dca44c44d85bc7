package upload

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

const (
	// closeSearch is how many lines before and after each repeat are looked for one by one, and mostSought how many
	// in all. An input that repeats something is likely to repeat more.
	closeSearch, mostSought = 2048, 16384
	// longestWalk bounds the bytes of line hashes that are read to go back along an input.
	// A piece costs at least lookUpCost.
	longestWalk, lookUpCost = 16 << 20, 32 << 10
)

// repeat says that the lines From..To of a piece are those of the piece In, Shift lines further on.
type repeat struct {
	From  int    `json:"from,omitempty"`
	To    int    `json:"to"`
	In    string `json:"in"`
	Shift int    `json:"shift,omitempty"`
}

// original is a stored piece that may have some of the lines.
type original struct {
	*receipt
	piece string
	// used is set for the lines that the input has been matched with. Each serves once, so that a line which the input
	// has more often than the original still counts.
	used []bool
	// matched is set once the input is known to have some of its lines.
	matched  bool
	searched bool
}

// overlap finds the lines of a new piece that other pieces have, whatever comes before them in either input.
type overlap struct {
	write  *write
	text   *text
	hashes lineHashes

	originals map[string]*original
	// order has the originals as they were met.
	order   []*original
	repeats []repeat
	known   []bool
	sought  map[int]bool
	// passed has the pieces of format 1 that have been matched.
	passed map[string]bool
}

// findRepeats returns the repeats in order, and enters the other lines for later pieces to find.
func (w *write) findRepeats(ctx context.Context, t *text) ([]repeat, error) {
	o := &overlap{
		write: w, text: t, hashes: t.hashes(), known: make([]bool, t.hashes().lines()),
		originals: map[string]*original{}, passed: map[string]bool{}, sought: map[int]bool{},
	}
	if err := o.goOn(ctx); err != nil {
		return nil, err
	}
	probes := t.probes
	if err := o.follow(ctx, probes); err != nil {
		return nil, err
	}
	if err := o.followFormat1(ctx, probes); err != nil {
		return nil, err
	}
	for found := -1; found < len(o.repeats); {
		found = len(o.repeats)
		if err := o.searchOriginals(ctx); err != nil {
			return nil, err
		}
		if err := o.follow(ctx, o.probesNearRepeats()); err != nil {
			return nil, err
		}
	}
	for _, lines := range o.repeats {
		if o.isNew(lines.To) {
			next := lineProbe(t, lines.To)
			next.enters = true
			probes = append(probes, next)
		}
	}
	for _, next := range probes {
		if next.enters && !o.known[next.line] && w.enter(next.name, encodeEntry(t.piece.Name, next.line)) {
			t.entered = append(t.entered, strings.TrimPrefix(next.name, entryClaim))
		}
	}
	slices.SortFunc(o.repeats, func(a, b repeat) int { return cmp.Compare(a.From, b.From) })
	return o.repeats, nil
}

func (o *overlap) isNew(line int) bool {
	return line < len(o.known) && !o.known[line] && o.hashes.at(line) != headerHash
}

// original returns a piece with no lines if the one of this name cannot be compared.
func (o *overlap) original(ctx context.Context, name string) (*original, error) {
	if found := o.originals[name]; found != nil {
		return found, nil
	}
	stored, err := o.write.piece(ctx, name)
	if err != nil {
		return nil, err
	}
	found := &original{receipt: stored, piece: name}
	if stored.Input != "" {
		found.used = make([]bool, stored.hashes.lines())
	}
	// Lines are only ever matched with the piece that counted them.
	for _, lines := range stored.Repeats {
		found.use(lines.From, lines.To)
	}
	if stored.Input == o.text.piece.Input {
		own, err := o.ownLines(ctx, found)
		if err != nil {
			return nil, err
		}
		found.use(0, own)
	}
	o.originals[name] = found
	o.order = append(o.order, found)
	return found, nil
}

// ownLines returns how many lines of a piece with the same beginning are earlier lines of this very input.
func (o *overlap) ownLines(ctx context.Context, in *original) (int, error) {
	place := o.text.piece.Place
	for cost := 0; cost < longestWalk && place.Input != ""; {
		if place.After == in.piece {
			return place.AfterLines, nil
		}
		if place.After == "" || place.Line <= in.Line {
			return 0, nil
		}
		before, err := o.write.piece(ctx, place.After)
		if err != nil {
			return 0, err
		}
		place = before.Place
		cost += max(len(before.hashes), lookUpCost)
	}
	// In doubt they are, since that drops no record.
	return int(o.text.piece.Line - in.Line), nil
}

func (s *original) use(from, to int) {
	for line := max(from, 0); line < min(to, len(s.used)); line++ {
		s.used[line] = true
	}
}

// goOn takes up what the piece before had repeated.
func (o *overlap) goOn(ctx context.Context) error {
	place := o.text.piece.Place
	if place.After == "" {
		return nil
	}
	before, err := o.original(ctx, place.After)
	if err != nil {
		return err
	}
	before.matched = true
	for _, lines := range before.Repeats {
		if lines.From >= place.AfterLines {
			break
		}
		repeated, err := o.original(ctx, lines.In)
		if err != nil {
			return err
		}
		end := min(lines.To, place.AfterLines)
		repeated.use(lines.From+lines.Shift, end+lines.Shift)
		if end == place.AfterLines {
			o.extend(0, repeated, end+lines.Shift, true)
		}
	}
	return nil
}

// follow looks up the probes, and takes the repeats that they lead to.
func (o *overlap) follow(ctx context.Context, probes []probe) error {
	if err := o.write.loadEntries(ctx, probes); err != nil {
		return err
	}
	for _, next := range probes {
		entry := o.write.entries[next.name]
		if entry == nil || o.known[next.line] {
			continue
		}
		name, line := decodeEntry(entry)
		found, err := o.original(ctx, name)
		if err != nil {
			return err
		}
		o.extend(next.line, found, line, next.opens || next.line > 0 && o.known[next.line-1])
	}
	return nil
}

// same reports whether a line can be taken for one of the original.
func (o *overlap) same(line int, in *original, theirs int) bool {
	if line < 0 || line >= len(o.known) || theirs < 0 || theirs >= len(in.used) || o.known[line] || in.used[theirs] {
		return false
	}
	hash := o.hashes.at(line)
	return hash > headerHash && hash == in.hashes.at(theirs)
}

// extend takes the equal lines around a pair as a repeat. A few may be equal by chance, so they must be expected at
// this place, be all that the original has between its headers, or end one input and start the other.
func (o *overlap) extend(line int, in *original, theirs int, expected bool) {
	if !o.same(line, in, theirs) {
		return
	}
	lines := repeat{From: line, To: line, In: in.piece, Shift: theirs - line}
	for o.same(lines.From-1, in, lines.From-1+lines.Shift) {
		lines.From--
	}
	for o.same(lines.To, in, lines.To+lines.Shift) {
		lines.To++
	}
	opens := in.isEdge(lines.From + lines.Shift - 1)
	closes := in.isEdge(lines.To + lines.Shift)
	bounded := opens && closes || closes && lines.From == 0 || opens && lines.To == len(o.known)
	if !expected && !bounded && lines.To-lines.From < runLength {
		return
	}
	in.use(lines.From+lines.Shift, lines.To+lines.Shift)
	in.matched = true
	o.write.meet(in.receipt)
	o.take(lines)
}

func (o *overlap) take(lines repeat) {
	for line := lines.From; line < lines.To; line++ {
		o.known[line] = true
	}
	o.repeats = append(o.repeats, lines)
}

func (s *original) isEdge(line int) bool {
	return line < 0 || line >= len(s.used) || s.hashes.at(line) == headerHash
}

// searchOriginals looks for the remaining lines anywhere in the pieces that have been met, and in their neighbours.
func (o *overlap) searchOriginals(ctx context.Context) error {
	runs := map[uint64]position{}
	anyLeft := slices.Contains(o.known, false)
	for i := 0; anyLeft && i < len(o.order); i++ {
		in := o.order[i]
		if !in.searched {
			in.searched = true
			in.addRuns(runs)
		}
		if err := o.meetNeighbours(ctx, in); err != nil {
			return err
		}
	}
	for line := 0; len(runs) > 0 && line <= len(o.known)-runLength; line++ {
		if o.known[line] {
			continue
		}
		if at, found := runs[o.hashes.run(line)]; found {
			o.extend(line, at.in, at.line, false)
		}
	}
	o.bridgeGaps()
	return nil
}

// meetNeighbours loads the pieces that have other lines of a matched original's input.
func (o *overlap) meetNeighbours(ctx context.Context, in *original) error {
	if !in.matched {
		return nil
	}
	for _, lines := range in.Repeats {
		if _, err := o.original(ctx, lines.In); err != nil {
			return err
		}
	}
	if in.After == "" || in.piece == o.text.piece.After {
		return nil
	}
	_, err := o.original(ctx, in.After)
	return err
}

type position struct {
	in   *original
	line int
}

// addRuns adds the first place of each run that starts at an unused line.
func (s *original) addRuns(runs map[uint64]position) {
	for line := len(s.used) - runLength; line >= 0; line-- {
		if !s.used[line] {
			runs[s.hashes.run(line)] = position{s, line}
		}
	}
}

// bridgeGaps goes on from each repeat past the headers that either side has there.
func (o *overlap) bridgeGaps() {
	for i := 0; i < len(o.repeats); i++ {
		lines := o.repeats[i]
		in := o.originals[lines.In]
		if in != nil {
			o.extend(pastHeaders(o.hashes, lines.To), in, pastHeaders(in.hashes, lines.To+lines.Shift), true)
		}
	}
}

func pastHeaders(all lineHashes, line int) int {
	for line < all.lines() && all.at(line) == headerHash {
		line++
	}
	return line
}

// probesNearRepeats lists the lines that follow the repeats, and those near them that have not been looked for.
func (o *overlap) probesNearRepeats() (probes []probe) {
	add := func(line, step, count int) {
		for ; count > 0 && line >= 0 && line < len(o.known) && !o.known[line]; count-- {
			if !o.sought[line] && o.hashes.at(line) != headerHash {
				o.sought[line] = true
				probes = append(probes, lineProbe(o.text, line))
			}
			line += step
		}
	}
	for _, lines := range o.repeats {
		if o.isNew(lines.To) {
			probes = append(probes, lineProbe(o.text, lines.To))
		}
		if len(o.sought) < mostSought {
			add(lines.To, 1, closeSearch)
			add(lines.From-1, -1, closeSearch)
		}
	}
	slices.SortFunc(probes, func(a, b probe) int { return cmp.Compare(a.line, b.line) })
	return probes
}
