package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

// FullBytes is the size of other layers' parts at which a batch that can be cut should be committed.
const FullBytes = 8 << 20

// Intakes gathers inputs of any of the layers for one commit. One goroutine uses it.
type Intakes struct {
	layers Layers
	rules  summing.Rules
	open   map[*Layer]Intake
	// unread accounts for the lines that their layer refused.
	unread summing.Tally
	// lines is kept for the next input.
	lines *bufio.Reader
}

// Intakes starts to gather inputs that are no flow logs.
func (s *Source) Intakes(rules summing.Rules) *Intakes {
	return &Intakes{layers: s.Layers, rules: rules}
}

// Read is Intake.Read for the layer that has the format. Where OTLP's signals are mixed, each message goes to its own.
func (in *Intakes) Read(name, format string, content io.Reader, pause func() error) error {
	if in.lines == nil {
		in.lines = bufio.NewReaderSize(nil, 2*HeadSize)
	}
	in.lines.Reset(content)
	defer in.lines.Reset(nil)
	head, err := in.lines.Peek(signalHead)
	if err != nil && !errors.Is(err, io.EOF) { // the buffer gives an error only once
		return err
	}
	switch {
	case isFramed(head):
		return in.read(name, format, &frameFilter{sorter: in.sorter(name, format, pause), content: in.lines}, pause)
	case bytes.Contains(head, []byte(signalStart)):
		return in.read(name, format, &signalFilter{in.sorter(name, format, pause), line{text: in.lines, ended: true}}, pause)
	}
	return in.read(name, format, in.lines, pause)
}

func (in *Intakes) sorter(name, format string, pause func() error) (filter sorter) {
	filter.foreign = func(head []byte) string {
		if other := in.layers.Recognise(head); other != format {
			return other
		}
		return ""
	}
	filter.divert = func(other string, number int64, line io.Reader) error {
		if err := in.read(fmt.Sprint(name, ":", number), other, line, func() error { return nil }); err != nil {
			in.unread.Skip(flow.Skip{Reason: flow.Malformed, Input: name, Line: number, Detail: err.Error()})
		}
		return pause()
	}
	return filter
}

func (in *Intakes) read(name, format string, content io.Reader, pause func() error) error {
	layer := in.layers.of(format)
	if layer == nil {
		return fmt.Errorf("no layer reads the format %q", format)
	}
	if in.open[layer] == nil {
		if in.open == nil {
			in.open = map[*Layer]Intake{}
		}
		in.open[layer] = layer.Begin(in.rules)
	}
	return in.open[layer].Read(name, format, content, pause)
}

// Size is about how many bytes Drain would return.
func (in *Intakes) Size() (size int) {
	for _, intake := range in.open {
		size += intake.Size()
	}
	return size
}

// Drain returns all that was added since the last call.
func (in *Intakes) Drain() (all Encoded, err error) {
	tally := in.unread
	in.unread = summing.Tally{}
	for _, intake := range in.open {
		encoded, failure := intake.Drain()
		all.Parts = append(all.Parts, encoded.Parts...)
		err = errors.Join(err, failure)
		if encoded.Records != nil {
			tally.Add(encoded.Records)
		}
	}
	all.Feed = in.rules.Feed
	all.Records = tally.Records()
	return all, err
}
