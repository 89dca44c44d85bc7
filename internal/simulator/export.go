package simulator

import (
	"bufio"
	"io"
	"iter"
	"slices"
)

// view is a record, with what other logs than AWS's say besides.
type view struct {
	record
	// from and to hold the addresses of the sender and the receiver.
	from, to *node
	reply    bool
	// atSender says which end logged it, and first that no other end has logged this hop before.
	atSender, first bool
	// The counts of the reply, in a request.
	bytesBack, packetsBack uint64
}

// exporter writes views. Its append is told how many it has written before, and its end how many in all.
type exporter struct {
	head   string
	keeps  func(v *view) bool
	append func(b []byte, v *view, before int) []byte
	end    func(all int) string
}

func (f Format) exporter() *exporter {
	return map[Format]*exporter{
		Hubble: {append: appendHubble}, GCP: {append: appendGCPLine}, GCPArray: gcpArray(),
		AzureNSG1: azureLines(nsgRecord(1)), AzureNSG: azureLines(nsgRecord(2)), AzureVNet: azureLines(vnetRecord()),
		AzureBlob: azureBlob(vnetRecord()), NetObserv: {append: appendNetObserv}, Goflow2: {append: appendGoflow2},
		Zeek: {head: zeekHeader, keeps: oncePerHop, append: appendZeek}, ZeekJSON: {keeps: oncePerHop, append: appendZeekJSON},
	}[f]
}

func isRequest(v *view) bool  { return !v.reply }
func oncePerHop(v *view) bool { return !v.reply && v.first }

// Export writes the records in any format: in a seeded random order or, if the seed is zero, in order of time.
// Formats that have one record for both directions, or for both ends, have fewer records than Len.
func (l *Log) Export(w io.Writer, format Format, seed uint64) error {
	e := format.exporter()
	switch {
	case e == nil && seed == 0:
		return l.Write(w, format)
	case e == nil:
		return l.WriteShuffled(w, format, seed)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.WriteString(e.head) // Flush has the error
	written := 0
	for v := range l.views(seed) {
		if e.keeps == nil || e.keeps(v) {
			if _, err := out.Write(e.append(out.AvailableBuffer(), v, written)); err != nil {
				return err
			}
			written++
		}
	}
	if e.end != nil {
		_, _ = out.WriteString(e.end(written))
	}
	return out.Flush()
}

func (l *Log) views(seed uint64) iter.Seq[*view] {
	return func(yield func(*view) bool) {
		var v view
		visit := func(s *stream, c connection, line int) bool {
			return s.route.outcome == idle || yield(v.of(s, c, line))
		}
		if seed != 0 {
			l.eachShuffled(seed, visit)
			return
		}
		for s, c := range l.connections() {
			for line := range s.lines() {
				if !visit(s, c, line) {
					return
				}
			}
		}
	}
}

func (l *Log) eachShuffled(seed uint64, visit func(s *stream, c connection, line int) bool) {
	order := newPermutation(l.records, seed)
	for i := range l.records {
		index := order.at(i)
		after, _ := slices.BinarySearch(l.offsets, index+1)
		s := &l.streams[after-1]
		within := index - l.offsets[after-1]
		if !visit(s, s.connection(within/s.lines()), within%s.lines()) {
			return
		}
	}
}

func (v *view) of(s *stream, c connection, line int) *view {
	s.record(c, line, &v.record)
	seen := s.sightings[line/2]
	v.from = s.route.path[seen.client]
	v.to = s.route.path[seen.server]
	v.reply = line%2 == 1
	v.atSender = (seen.observer == seen.client) != v.reply
	v.first = line < 2 || s.sightings[line/2-1].client != seen.client
	v.bytesBack = 0
	v.packetsBack = 0
	if v.reply {
		v.from, v.to = v.to, v.from
	} else if v.outcome == accepted {
		v.bytesBack, v.packetsBack = c.volume(seen.client, true)
	}
	return v
}

// either is the first text if the condition holds, and otherwise the second.
func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
