package source

import (
	"errors"
	"fmt"
	"io"

	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

// FullBytes is the size of other layers' parts at which a batch that can be cut should be committed.
const FullBytes = 8 << 20

// Intakes gathers inputs of any of the layers for one commit. One goroutine uses it.
type Intakes struct {
	layers Layers
	rules  summing.Rules
	open   map[*Layer]Intake
}

// Intakes starts to gather inputs that are no flow logs.
func (s *Source) Intakes(rules summing.Rules) *Intakes {
	return &Intakes{layers: s.Layers, rules: rules}
}

// Read is Intake.Read for the layer that has the format.
func (in *Intakes) Read(name, format string, content io.Reader, pause func() error) error {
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
	var tally summing.Tally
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
