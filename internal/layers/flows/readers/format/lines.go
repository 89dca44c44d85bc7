package format

import "bytes"

// LineTooLong is the fault of a line over row.MaxSize.
const LineTooLong = "the line is longer than 32 KiB"

// BOM is the UTF-8 byte order mark, which joined files may have at the start of any line.
const BOM = "\uFEFF"

// CutLines is Parser.Cut for text with one record on a line.
func CutLines(data []byte, last bool, next Parser) Piece {
	if !last {
		data = data[:bytes.LastIndexByte(data, '\n')+1]
	}
	return Piece{Size: len(data), Lines: int64(bytes.Count(data, []byte{'\n'})), Next: next}
}

// NextLine returns the first line of data without its line ending, and what follows it.
func NextLine(data []byte) (line, rest []byte) {
	line = data
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		line = data[:end]
		rest = data[end+1:]
	}
	if len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	if len(line) >= len(BOM) && string(line[:len(BOM)]) == BOM {
		line = line[len(BOM):]
	}
	return line, rest
}

// Lines is the Parser of records that each take a line and need no header.
type Lines struct {
	// Decode reads a line that is not blank.
	Decode func(line []byte, out *Batch)
	// Open says that a line which is cut short may pass for a whole one.
	Open bool
}

// Cut implements Parser.
func (l *Lines) Cut(data []byte, last bool) (Piece, error) { return CutLines(data, last, l), nil }

// Parse implements Parser.
func (l *Lines) Parse(piece []byte, out *Batch) {
	unfinished := l.Open && out.MayBeCut && !bytes.HasSuffix(piece, []byte{'\n'})
	for len(piece) > 0 {
		var line []byte
		line, piece = NextLine(piece)
		out.Line++
		switch {
		case len(line) == 0 || line[0] <= ' ' && len(bytes.TrimSpace(line)) == 0:
		case unfinished && len(piece) == 0:
			out.Malformed("the last line may be cut short: end it with a newline if it is whole")
		default:
			l.Decode(line, out)
		}
	}
}
