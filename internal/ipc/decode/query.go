package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/ipc"
	"github.com/svcmap/svcmap/internal/ipc/mapping"
)

var (
	queryHead = regexp.MustCompile(`"resultType"\s*:\s*"(vector|matrix)"|"metric"\s*:\s*\{\s*"__name__"`)

	errAggregated = errors.New("a result has no __name__: query the counters themselves, without rate() or sum()")
)

// IsQuery reports whether text begins as an answer of Prometheus's query API does.
func IsQuery(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && queryHead.Match(head)
}

// Query reads answers of Prometheus's /api/v1/query and /api/v1/query_range.
func Query(text []byte, into *ipc.Collector) error {
	q, d := query{Collector: into}, jx.DecodeBytes(text)
	for d.Next() == jx.Object {
		if err := d.ObjBytes(q.envelope); err != nil {
			return fmt.Errorf("read the answer to a query: %w", err)
		}
	}
	if !errors.Is(d.Skip(), io.EOF) {
		return errors.New("the answer to a query is followed by something else")
	}
	return nil
}

type query struct {
	*ipc.Collector
	labels  mapping.Labels
	samples []sample
}

type sample struct {
	at    int64
	value float64
}

func (q *query) envelope(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "data":
		return d.ObjBytes(q.envelope)
	case "result":
		return d.Arr(q.result)
	}
	return d.Skip()
}

func (q *query) result(d *jx.Decoder) error {
	q.Line++
	q.labels, q.samples = q.labels[:0], q.samples[:0]
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "metric":
			q.labels, err = jsonLabels(d, q.labels)
			return err
		case "value":
			return q.sample(d)
		case "values":
			return d.Arr(q.sample)
		}
		return d.Skip()
	})
	name := mapping.Normal(q.labels.Get(nameLabel))
	series := q.Resolve(name, q.labels, ipc.Origin{})
	for _, s := range q.samples {
		if name == "" {
			q.Malformed(errAggregated)
		} else {
			q.Add(series, s.at, s.value)
		}
	}
	return err
}

func (q *query) sample(d *jx.Decoder) error {
	var numbers []float64
	err := d.Arr(func(d *jx.Decoder) error {
		number, err := jsonNumber(d)
		numbers = append(numbers, number)
		return err
	})
	if len(numbers) == 2 {
		q.samples = append(q.samples, sample{fromEpoch(numbers[0]), numbers[1]})
	} else {
		q.Malformed(errors.New("a sample is a time and a value"))
	}
	return err
}

// jsonText reads a string, or a number or a truth value as it is spelled. Null is empty.
func jsonText(d *jx.Decoder) (string, error) {
	switch d.Next() {
	case jx.String:
		text, err := d.StrBytes()
		return view(text), err
	case jx.Null:
		return "", d.Null()
	case jx.Number, jx.Bool:
		raw, err := d.Raw()
		return view(bytes.TrimSpace(raw)), err
	default:
		return "", errors.New("want a string or a number")
	}
}

// jsonNumber reads a number, in quotes or not. Other text gives NaN, which spoils only its own sample.
func jsonNumber(d *jx.Decoder) (float64, error) {
	text, err := jsonText(d)
	if number, failure := strconv.ParseFloat(text, 64); failure == nil {
		return number, err
	}
	return math.NaN(), err
}

func jsonLabels(d *jx.Decoder, labels mapping.Labels) (mapping.Labels, error) {
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		value, err := jsonText(d)
		if labels = append(labels, mapping.Label{Name: mapping.Normal(view(name)), Value: value}); len(labels) > maxLabels {
			return errLabels
		}
		return err
	})
	return labels, err
}
