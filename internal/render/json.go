package render

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/goccy/go-json"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// maxIndented is the number of nodes and edges above which nobody reads the JSON by eye, and it is written compactly.
const maxIndented = 1000

// JSON writes one indented document.
func JSON(w io.Writer, value any) error { return encodeJSON(w, value, "  ") }

func writeMapJSON(w io.Writer, m *servicemap.Map) error {
	if len(m.Nodes)+len(m.Edges) > maxIndented {
		return writeLargeMap(w, withoutNulls(*m))
	}
	return JSON(w, withoutNulls(*m))
}

// writeLargeMap encodes the edges a few at a time, because the encoder builds all that it is given in memory.
func writeLargeMap(w io.Writer, m *servicemap.Map) error {
	const edgesAtOnce, emptyList = 512, `"edges":[]`
	edges := m.Edges
	m.Edges = []servicemap.Edge{}
	var rest, some bytes.Buffer
	if err := encodeJSON(&rest, m, ""); err != nil {
		return err
	}
	// Only nodes come before the list, and in their strings a quote is escaped. No property is an empty list.
	end := bytes.Index(rest.Bytes(), []byte(emptyList)) + len(emptyList) - 1
	_, err := w.Write(rest.Next(end))
	for first := 0; first < len(edges) && err == nil; first += edgesAtOnce {
		some.Reset()
		if err = encodeJSON(&some, edges[first:min(first+edgesAtOnce, len(edges))], ""); err != nil {
			break
		}
		list := bytes.TrimSuffix(some.Bytes(), []byte("]\n"))
		list[0] = ','
		if first == 0 {
			list = list[1:]
		}
		_, err = w.Write(list)
	}
	if err == nil {
		_, err = rest.WriteTo(w)
	}
	return err
}

func encodeJSON(w io.Writer, value any, indent string) error {
	encoder := json.NewEncoder(controlEscaper{w})
	encoder.SetEscapeHTML(false)
	if indent != "" {
		encoder.SetIndent("", indent)
	}
	return encoder.Encode(value)
}

// controlEscaper escapes the C1 controls, which JSON allows in a string and terminals obey.
// The encoder writes a document in one call, so no character is split.
type controlEscaper struct{ w io.Writer }

func (e controlEscaper) Write(document []byte) (int, error) {
	const lead = 0xC2 // of U+0080 to U+00BF in UTF-8, whose second byte is the code point
	var escaped []byte
	rest := document
	for i := bytes.IndexByte(rest, lead); i >= 0 && i+1 < len(rest); i = bytes.IndexByte(rest, lead) {
		if code := rest[i+1]; isControl(rune(code)) {
			escaped = fmt.Appendf(append(escaped, rest[:i]...), `\u%04x`, code)
		} else {
			escaped = append(escaped, rest[:i+2]...)
		}
		rest = rest[i+2:]
	}
	if escaped != nil {
		rest = append(escaped, rest...)
	}
	if _, err := e.w.Write(rest); err != nil {
		return 0, err
	}
	return len(document), nil
}

// withoutNulls keeps the promise that an empty list is [], and leaves the caller's map as it is.
func withoutNulls(m servicemap.Map) *servicemap.Map {
	m.Nodes = mended(m.Nodes, func(n *servicemap.Node) bool { return n.Properties == nil },
		func(n *servicemap.Node) { n.Properties = map[string]servicemap.Values{} })
	m.Edges = mended(m.Edges, func(e *servicemap.Edge) bool { return e.Ports == nil || e.Via == nil },
		func(e *servicemap.Edge) {
			e.Ports = orEmpty(e.Ports)
			e.Via = orEmpty(e.Via)
		})
	if m.Denied != nil {
		m.Denied = mended(m.Denied, func(d *servicemap.Denial) bool { return d.Ports == nil },
			func(d *servicemap.Denial) { d.Ports = []int{} })
	}
	if m.Unnamed != nil {
		unnamed := *m.Unnamed
		unnamed.Top, m.Unnamed = orEmpty(unnamed.Top), &unnamed
	}
	if m.Records != nil && m.Records.Skipped == nil {
		records := *m.Records
		records.Skipped, m.Records = map[string]uint64{}, &records
	}
	return &m
}

// mended copies the list only if some item needs mending.
func mended[T any](list []T, needs func(*T) bool, mend func(*T)) []T {
	copied := false
	for i := range list {
		if needs(&list[i]) {
			if !copied {
				list = slices.Clone(list)
				copied = true
			}
			mend(&list[i])
		}
	}
	return orEmpty(list)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
