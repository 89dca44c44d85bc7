package native

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// flowsTag starts each record of a FlowBatch: field 2047, length-delimited. No UTF-8 text starts so.
const flowsTag = "\xfa\x7f"

// Protobuf is the format of FlowBatch in messages/flow.proto. It reads the wire format itself, so that a batch of any
// size is cut between records and no record is allocated.
type Protobuf struct{}

// Name implements format.Format.
func (Protobuf) Name() string { return "native-protobuf" }

// Recognise implements format.Format.
func (p Protobuf) Recognise(head []byte, _ *format.Batch) (format.Reading, error) {
	if !bytes.HasPrefix(head, []byte(flowsTag)) {
		return format.Reading{}, format.ErrUnknown
	}
	return format.Reading{Parser: p}, nil
}

// Cut implements format.Parser.
func (p Protobuf) Cut(data []byte, last bool) (format.Piece, error) {
	piece := format.Piece{Next: p}
	for piece.Size < len(data) {
		_, size, err := nextFlow(data[piece.Size:])
		switch {
		case err == nil:
			piece.Size += size
			piece.Lines++
		case !errors.Is(err, io.ErrUnexpectedEOF):
			return piece, fmt.Errorf("damaged protobuf: %w", err)
		case last:
			return piece, fmt.Errorf("%w: the last protobuf record has no end", format.ErrTruncated)
		default:
			return piece, nil
		}
	}
	return piece, nil
}

// Parse implements format.Parser.
func (Protobuf) Parse(piece []byte, out *format.Batch) {
	for {
		message, size, err := nextFlow(piece)
		if err != nil {
			return // the end, since Cut has checked the piece
		}
		out.Line++
		if err := decodeFlow(message, out); err != nil {
			out.Malformed(err.Error())
		}
		piece = piece[size:]
	}
}

func nextFlow(data []byte) (message []byte, size int, err error) {
	if len(data) < len(flowsTag) {
		return nil, 0, io.ErrUnexpectedEOF
	}
	if string(data[:len(flowsTag)]) != flowsTag {
		return nil, 0, errors.New("a record of a FlowBatch is followed by something else")
	}
	message, size = protowire.ConsumeBytes(data[len(flowsTag):])
	return message, len(flowsTag) + size, protowire.ParseError(size)
}
