package decode

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

var errSyntax = errors.New(`want name{label="value",...} number [time]`)

// Exposition reads Prometheus's text format, or OpenMetrics. The given labels are added to each series that lacks them.
func Exposition(text []byte, given mapping.Labels, into *ipc.Collector) {
	e := exposition{Collector: into, given: given, seed: ipc.Digest(given, func(string) bool { return true })}
	for line := range bytes.Lines(text) {
		into.Line++
		if line := strings.TrimSpace(view(line)); line != "" && line[0] != '#' {
			if err := e.read(line); err != nil {
				into.Malformed(err)
			}
		}
	}
}

// isExposition reports whether text begins as an exposition does.
func isExposition(head []byte) bool {
	for line := range bytes.Lines(head) {
		switch line := strings.TrimSpace(view(line)); {
		case strings.HasPrefix(line, "# HELP "), strings.HasPrefix(line, "# TYPE "):
			return true
		case line != "" && line[0] != '#':
			name, labels, rest := splitSample(line)
			if _, _, err := numbers(rest, 0); name == "" || err != nil {
				return false
			} else if labels != "" { // a word and a number might be the title of a table
				return true
			}
		}
	}
	return false
}

type exposition struct {
	*ipc.Collector
	given, labels mapping.Labels
	seed          uint64
}

func (e *exposition) read(line string) error {
	if end := nameEnd(line); end > 0 && end < len(line) && (line[end] == '{' || line[end] == ' ') && !e.Wants(mapping.Normal(line[:end])) {
		e.Ignore(1)
		return nil
	}
	name, labels, rest := splitSample(line)
	if name == "" {
		return errSyntax
	}
	value, at, err := numbers(rest, e.Now)
	if err != nil {
		return err
	}
	key := xxh3.HashStringSeed(line[:len(line)-len(rest)], e.seed)
	series, known := e.Recall(key)
	if !known {
		if e.labels, err = parseLabels(e.labels[:0], labels); err != nil {
			return err
		}
		series = e.Resolve(mapping.Normal(name), withDefaults(e.labels, e.given), ipc.Origin{})
		e.Remember(key, series)
	}
	e.Add(series, at, value)
	return nil
}

// withDefaults appends the given labels that are missing.
func withDefaults(labels, given mapping.Labels) mapping.Labels {
	own := labels
	for _, label := range given {
		if own.Get(label.Name) == "" {
			labels = append(labels, label)
		}
	}
	return labels
}

func nameEnd(text string) int {
	for i := range len(text) {
		if c := text[i]; (c|0x20 < 'a' || c|0x20 > 'z') && c != '_' && c != ':' && (i == 0 || c != '.' && (c < '0' || c > '9')) {
			return i
		}
	}
	return len(text)
}

// splitSample returns a line's name, what stands between its braces, and what follows. The name is empty if it is no sample.
func splitSample(line string) (name, labels, rest string) {
	name = line[:nameEnd(line)]
	if rest = trim(line[len(name):]); !strings.HasPrefix(rest, "{") {
		return name, "", line[len(name):]
	}
	end := strings.LastIndexByte(rest, '}')
	if strings.Contains(rest, "#") { // an exemplar has braces too
		end = closingBrace(rest)
	}
	if end < 0 {
		return "", "", ""
	}
	labels = rest[1:end]
	rest = rest[end+1:]
	if name == "" {
		name, labels, _ = cutQuoted(trim(labels)) // a name with other characters stands in quotes, as the first label
	}
	return name, labels, rest
}

func closingBrace(text string) int {
	for i, quoted := 0, false; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case text[i] == '}' && !quoted:
			return i
		}
	}
	return -1
}

func trim(text string) string { return strings.TrimLeft(text, " \t") }

// numbers reads the value and the time that follow the labels.
func numbers(text string, now int64) (value float64, at int64, err error) {
	text, _, _ = strings.Cut(text, "#")
	at = now
	n := 0
	for field := range strings.FieldsSeq(text) {
		number, err := strconv.ParseFloat(field, 64)
		n++
		if err != nil || n > 2 {
			return 0, 0, fmt.Errorf("%.40q: %w", field, errSyntax)
		}
		if n == 1 {
			value = number
		} else {
			at = fromEpoch(number)
		}
	}
	if n == 0 {
		return 0, 0, errSyntax
	}
	return value, at, nil
}

// fromEpoch tells seconds from milliseconds by their size: 10^11 is the year 5138 in one, and 1973 in the other.
func fromEpoch(number float64) int64 {
	if number < 1e11 {
		number *= 1000
	}
	if !(number >= 0 && number < 1e15) {
		return -1
	}
	return ipc.FromMillis(int64(math.Round(number)))
}

func parseLabels(labels mapping.Labels, text string) (mapping.Labels, error) {
	for len(labels) <= maxLabels {
		if text = strings.TrimLeft(text, " \t,"); text == "" {
			return labels, nil
		}
		name, rest, quoted := cutQuoted(text)
		if !quoted {
			name = text[:nameEnd(text)]
			rest = text[nameEnd(text):]
		}
		rest, equals := strings.CutPrefix(trim(rest), "=")
		value, rest, quoted := cutQuoted(trim(rest))
		if name == "" || !equals || !quoted {
			return labels, errSyntax
		}
		labels = append(labels, mapping.Label{Name: mapping.Normal(name), Value: value})
		text = rest
	}
	return labels, errLabels
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

func cutQuoted(text string) (value, rest string, ok bool) {
	escaped := false
	for i := 1; i < len(text) && text[0] == '"'; i++ {
		switch {
		case text[i] == '\\':
			i++
			escaped = true
		case text[i] == '"' && escaped:
			return unescaper.Replace(text[1:i]), text[i+1:], true
		case text[i] == '"':
			return text[1:i], text[i+1:], true
		}
	}
	return "", text, false
}
