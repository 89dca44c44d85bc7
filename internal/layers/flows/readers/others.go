package readers

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// Others knows the formats that are no flow logs, such as traces.
type Others interface {
	Formats() []string
	// Recognise names the format of an input from its first bytes, or returns "".
	Recognise(head []byte) string
	// IsLog reports whether a format has a record on each line, which as in a flow log counts each time that it is read.
	IsLog(format string) bool
}

// otherFormat returns the format of an input that is no flow log, or "".
func (o *Options) otherFormat(head []byte) string {
	switch {
	case o.Others == nil:
		return ""
	case o.Format != "":
		if format := strings.ToLower(o.Format); slices.Contains(o.Others.Formats(), format) {
			return format
		}
		return ""
	case len(head) > 1 && head[0] >= '0' && head[0] <= '9' && head[1] == ' ':
		return "" // no other format starts as the commonest flow logs do
	}
	return o.Others.Recognise(head)
}

// otherLog returns the format of another layer's log, or "".
func (o *Options) otherLog(head []byte) string {
	if format := o.otherFormat(head); format != "" && o.Others.IsLog(format) {
		return format
	}
	return ""
}

// divert hands over the whole of an input, of which head has been read.
func (o *Options) divert(name, format string, head []byte, rest io.Reader) error {
	if o.Divert == nil {
		return nil
	}
	return o.Divert(name, format, io.MultiReader(bytes.NewReader(head), rest))
}

// ended is the rest of an input that cannot be read further.
type ended struct{ err error }

func (e ended) Read([]byte) (int, error) { return 0, e.err }
