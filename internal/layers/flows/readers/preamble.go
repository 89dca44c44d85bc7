package readers

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// Preamble says, from the first 64 KiB of decompressed content, whether the content can be cut after any newline.
// If so, preamble is the start of head (byte order mark, title, header) that must precede each later piece.
func Preamble(head []byte, opts Options) (preamble []byte, lineBased bool) {
	if opts.otherLog(head) != "" {
		return nil, true
	}
	reading := readingOf(head, opts)
	if !reading.LineBased || !reading.Bare && reading.Preamble == 0 {
		return nil, false
	}
	return head[:reading.Preamble], true
}

// NextPreamble returns the preamble for the piece that follows this one. It differs from the piece's own when the
// piece holds a header, as joined files do.
func NextPreamble(preamble, piece []byte, opts Options) []byte {
	head := preamble
	if len(head) == 0 {
		head = piece
	}
	if text, ok := readingOf(head, opts).Parser.(interface{ LastHeader([]byte) []byte }); ok {
		if header := text.LastHeader(piece); header != nil {
			return bytes.Clone(header)
		}
	}
	return preamble
}

// readingOf returns the zero Reading for content that is not recognised.
func readingOf(head []byte, opts Options) format.Reading {
	formats, err := opts.formats()
	if err != nil || isUTF16(head) || opts.otherFormat(head) != "" {
		return format.Reading{}
	}
	scratch := take[format.Batch](&batches)
	defer batches.Put(scratch)
	reading, _ := recognise(formats, head[:len(head):len(head)], scratch)
	return reading
}
