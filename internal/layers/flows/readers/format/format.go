// Package format is the contract between the input formats and the code that reads, cuts and hands out their bytes.
package format

import (
	"errors"
	"io"
)

// The errors that end the reading of an input.
var (
	ErrUnknown   = errors.New("unknown input format")
	ErrTruncated = errors.New("input is cut short")
	ErrTooLarge  = errors.New("input is too large")
)

// HeadSize is how much of an input is used to recognise it.
const HeadSize = 64 << 10

// Format is one way of writing flow records.
type Format interface {
	// Name is the value of --input-format.
	Name() string
	// Recognise looks at the head of an input. If it is not in this format, the error is ErrUnknown itself, or wraps
	// it with advice when the input comes close. It must not keep head. It may use scratch to try records.
	Recognise(head []byte, scratch *Batch) (Reading, error)
}

// Reading says how to read an input. Either Parser or Container is set.
type Reading struct {
	Parser    Parser
	Container Container
	// Preamble is the size of the title and header, which the Parser is not given.
	Preamble int
	// LineBased says that the input can be cut after any newline.
	LineBased bool
	// Bare says, further, that each line can be read with no other.
	Bare bool
}

// Parser reads a stream from one record boundary on. It never changes, so goroutines can share it.
type Parser interface {
	// Cut measures the whole records at the start of data, or all of data if it is the last of the input.
	// The piece is valid even with an error, which says why the input cannot be read past it.
	Cut(data []byte, last bool) (Piece, error)
	// Parse decodes a piece that Cut measured.
	Parse(piece []byte, out *Batch)
}

// Piece is a run of whole records.
type Piece struct {
	Size int
	// Lines counts lines in text, and otherwise records.
	Lines int64
	// Next reads what follows the piece.
	Next Parser
}

// Container reads a format that needs random access. It yields parts that no longer need the file, each with its number
// of records. It refuses to expand to more than maxBytes, unless that is zero.
type Container func(file *io.SectionReader, maxBytes int64, yield func(part Part, records int64) error) error

// Part decodes some records of a Container.
type Part func(out *Batch) error

// Liner is a Parser of documents whose records can also stand alone, as lines.
type Liner interface {
	// AppendLines appends a line for each record of a piece that Cut measured.
	AppendLines(to, piece []byte) []byte
}
