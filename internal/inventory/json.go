package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonReader decodes one entry at a time, so that each has a line and a large file is never held as a tree.
type jsonReader struct {
	*builder
	decoder *json.Decoder
	text    []byte
	// counted is the offset up to which lines are counted in line.
	counted int
	line    uint32
}

func (b *builder) readJSON(text []byte) error {
	r := jsonReader{builder: b, decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	r.decoder.UseNumber()
	for len(bytes.TrimSpace(text[r.decoder.InputOffset():])) > 0 { // JSON lines, or pages one after another
		err := r.readValue(0)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the JSON is cut short")
		}
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("bad JSON on or after this line: %w", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// peek returns the first byte of the next value, and moves the builder to its line.
func (r *jsonReader) peek() byte {
	rest := bytes.TrimLeft(r.text[r.decoder.InputOffset():], " \t\r\n,:")
	if len(rest) == 0 {
		return 0
	}
	offset := max(r.counted, len(r.text)-len(rest))
	r.line += uint32(bytes.Count(r.text[r.counted:offset], []byte("\n")))
	r.counted = offset
	r.at.line = r.line
	return rest[0]
}

func (r *jsonReader) readValue(depth int) error {
	r.peek()
	open, err := r.decoder.Token()
	switch {
	case err != nil:
		return err
	case open == json.Delim('['):
		err = r.readEntries()
	case open == json.Delim('{') && depth < maxWrapping:
		err = r.readObject(depth)
	default:
		return errNotEntry
	}
	if err == nil {
		_, err = r.decoder.Token()
	}
	return err
}

func (r *jsonReader) readEntries() error {
	for r.decoder.More() {
		r.peek()
		var entry any
		if err := r.decoder.Decode(&entry); err != nil {
			return err
		}
		if err := r.addEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

// readObject reads a wrapper round the entries, or an entry that stands alone.
func (r *jsonReader) readObject(depth int) error {
	start := r.at
	fields := object{}
	var wrapper, entry bool
	for r.decoder.More() {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		key := scalar(token)
		entry = entry || isEntry(key)
		if next := r.peek(); !entry && isWrapper(key) && (next == '[' || next == '{') {
			wrapper = true
			err = r.readValue(depth + 1)
		} else {
			var value any
			err = r.decoder.Decode(&value)
			fields[key] = value
		}
		if err != nil {
			return err
		}
	}
	if wrapper || r.peek() == 0 {
		return nil
	}
	r.at = start
	if !entry {
		return errNotEntry
	}
	return r.addEntry(fields)
}
