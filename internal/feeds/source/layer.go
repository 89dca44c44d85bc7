package source

import (
	"io"
	"slices"

	"github.com/svcmap/svcmap/actors/lane"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// HeadSize is the most bytes from which an input's format is recognised.
const HeadSize = 16 << 10

// Layer is all that a pipeline knows of a layer other than the network's.
type Layer struct {
	// Stage describes the layer's lanes.
	Stage lane.Stage
	// Formats lists the names of the layer's formats, in lower case.
	Formats []string
	// Logs lists those of them whose lines have no identity. Feeds see to it that such a line is read once.
	Logs []string
	// Divisible says that several intakes may each read some lines of a log, or of JSON lines.
	Divisible bool
	// Recognise names the format of an input from its first bytes, or returns "". It must refuse flow logs.
	Recognise func(head []byte) (format string)
	// Begin returns an empty intake.
	Begin func(rules summing.Rules) Intake
}

// Layers is the layers that an input may belong to, if it is no flow log.
type Layers []Layer

// Formats lists those of all the layers.
func (layers Layers) Formats() (formats []string) {
	for i := range layers {
		formats = append(formats, layers[i].Formats...)
	}
	return formats
}

// Recognise names the format of an input from its first bytes, or returns "" for a flow log.
func (layers Layers) Recognise(head []byte) string {
	for i := range layers {
		if format := layers[i].Recognise(head[:min(len(head), HeadSize)]); format != "" {
			return format
		}
	}
	return ""
}

// IsLog reports whether a format is among its layer's Logs.
func (layers Layers) IsLog(format string) bool {
	layer := layers.of(format)
	return layer != nil && slices.Contains(layer.Logs, format)
}

func (layers Layers) of(format string) *Layer {
	for i := range layers {
		if slices.Contains(layers[i].Formats, format) {
			return &layers[i]
		}
	}
	return nil
}

// Intake turns inputs into the parts of a segment. One goroutine uses it.
type Intake interface {
	// Read adds one whole input, which is decompressed, and in UTF-8 if it is text. Every so often between records it
	// calls pause, which may call Size and Drain, and whose error ends the reading.
	Read(name, format string, content io.Reader, pause func() error) error
	// Size is about how many bytes Drain would return.
	Size() int
	// Drain returns all that was added since the last call.
	Drain() (Encoded, error)
}

// Encoded is records that count wholly or not at all, in the form in which they are stored.
type Encoded struct {
	Feed string
	// Parts holds at most one for each shard.
	Parts   []Part
	Records *servicemap.Records
}

// Part is what a segment holds for one shard. Only its layer reads the value, which must not be empty.
type Part struct {
	At    *messages.WindowShard
	Value []byte
}
