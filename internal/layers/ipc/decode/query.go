package decode

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

var (
	queryHead = regexp.MustCompile(`"resultType"\s*:\s*"(vector|matrix)"|"metric"\s*:\s*\{\s*"__name__"`)

	errAggregated = errors.New("a result has no __name__: query the counters themselves, without rate() or sum()")
	errNoValue    = errors.New("a result has no value; native histograms are not read from a query's answer")
)

// isQuery reports whether text begins as an answer of Prometheus's query API does.
func isQuery(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && queryHead.Match(head)
}

// query reads answers of Prometheus's /api/v1/query and /api/v1/query_range.
type query struct {
	*ipc.Collector
	pause   func() error
	labels  mapping.Labels
	samples []sample
	// listed counts the samples of the result, the malformed ones too.
	listed int
	inner  jx.Decoder
}

func (q *query) answer(d *jx.Decoder) error { return d.ObjBytes(q.envelope) }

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
	raw, err := d.Raw()
	if err != nil {
		return err
	}
	q.Line++
	q.inner.ResetBytes(raw)
	if err := q.series(&q.inner); err != nil {
		q.Malformed(err)
	}
	return q.pause()
}

func (q *query) series(d *jx.Decoder) error {
	q.listed = 0
	q.labels = q.labels[:0]
	q.samples = q.samples[:0]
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
	if err != nil {
		return err
	}
	name := mapping.Normal(q.labels.Get(nameLabel))
	if q.listed == 0 {
		if name == "" || q.Wants(name) {
			return errNoValue
		}
		q.Ignore(1)
	}
	series := q.Resolve(name, q.labels, ipc.Origin{})
	for _, s := range q.samples {
		if name == "" {
			q.Malformed(errAggregated)
		} else {
			q.Add(series, s.at, s.value)
		}
	}
	return nil
}

func (q *query) sample(d *jx.Decoder) error {
	var numbers []float64
	err := d.Arr(func(d *jx.Decoder) error {
		number, err := jsonNumber(d)
		numbers = append(numbers, number)
		return err
	})
	if err != nil {
		return err
	}
	q.listed++
	if len(numbers) == 2 {
		q.samples = append(q.samples, sample{fromEpoch(numbers[0]), numbers[1]})
	} else {
		q.Malformed(errors.New("a sample is a time and a value"))
	}
	return nil
}
