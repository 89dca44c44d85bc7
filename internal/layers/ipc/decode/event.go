package decode

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// Events reads the data of Server-Sent Events. The zero value is ready, and keeps its memory from event to event.
type Events struct {
	into *ipc.Collector
	// The event being read.
	at      int64
	origin  ipc.Origin
	common  mapping.Labels
	metrics []metric
	buckets []ipc.Bucket

	labels mapping.Labels
}

type metric struct {
	name   string
	labels []byte
	// histogram is set if the value was given as a count. Its buckets are a range of the event's.
	histogram bool
	value     float64
	from, to  int
}

// Read takes one event, whose series get the given labels if they lack them. One that cannot be read is one malformed record.
func (e *Events) Read(data []byte, given mapping.Labels, into *ipc.Collector) {
	*e = Events{into: into, at: math.MinInt64, common: e.common[:0], metrics: e.metrics[:0], buckets: e.buckets[:0], labels: e.labels}
	into.Line++
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(data)
	if err := d.ObjBytes(e.field); err != nil {
		into.Malformed(err)
		return
	}
	if e.at == math.MinInt64 {
		into.Malformed(errors.New("an event needs a time"))
		return
	}
	// Only an event that names its process is taken for a whole scrape of it.
	e.origin.Alone = e.common.Get("instance") == "" && e.common.Get("nf_node") == ""
	e.common = withDefaults(e.common, given)
	seed := ipc.Digest(e.common, func(string) bool { return true }) + 1
	if e.origin.Delta {
		seed++
	}
	if e.origin.Alone {
		seed += 2
	}
	for i := range e.metrics {
		if err := e.add(&e.metrics[i], seed, d); err != nil {
			into.Malformed(err)
		}
	}
}

func (e *Events) field(d *jx.Decoder, key []byte) (err error) {
	var text string
	switch string(key) {
	case "time":
		if text, err = jsonText(d); err == nil {
			e.at, err = eventTime(text)
		}
	case "temporality":
		text, err = jsonText(d)
		e.origin.Delta = text == "delta"
		if err == nil && text != "delta" && text != "cumulative" {
			err = fmt.Errorf("the temporality is delta or cumulative, not %.40q", text)
		}
	case "labels":
		e.common, err = jsonLabels(d, e.common)
	case "metrics":
		err = d.Arr(func(d *jx.Decoder) error {
			e.metrics = append(e.metrics, metric{value: math.NaN()})
			return d.ObjBytes(e.metricField)
		})
	default:
		err = d.Skip()
	}
	return err
}

func eventTime(text string) (int64, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return fromEpoch(number), nil
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return 0, fmt.Errorf("the time %.40q is neither RFC 3339 nor a Unix time", text)
	}
	return ipc.FromMillis(at.UnixMilli()), nil
}

func (e *Events) metricField(d *jx.Decoder, key []byte) (err error) {
	switch m := &e.metrics[len(e.metrics)-1]; string(key) {
	case "name":
		m.name, err = jsonText(d)
	case "labels":
		m.labels, err = d.Raw()
	case "value", "count":
		m.histogram = string(key) == "count"
		m.value, err = jsonNumber(d)
	case "buckets":
		m.from = len(e.buckets)
		err = d.ObjBytes(e.bucket)
		m.to = len(e.buckets)
	default:
		err = d.Skip()
	}
	return err
}

func (e *Events) bucket(d *jx.Decoder, key []byte) error {
	bound, err := strconv.ParseFloat(view(key), 64)
	if err != nil {
		bound = math.NaN()
	}
	count, err := jsonNumber(d)
	e.buckets = append(e.buckets, ipc.Bucket{Bound: bound, Count: count})
	return err
}

func (e *Events) add(m *metric, seed uint64, d *jx.Decoder) (err error) {
	if m.name == "" {
		return errNoName
	}
	key := xxh3.HashSeed(m.labels, xxh3.HashStringSeed(m.name, seed))
	if series, known := e.into.Recall(key); known && !m.histogram {
		e.into.Add(series, e.at, m.value)
		return nil
	}
	name := mapping.Normal(m.name)
	if !e.into.Wants(name) {
		e.into.Ignore(1)
		return nil
	}
	e.labels = e.labels[:0]
	if m.labels != nil {
		d.ResetBytes(m.labels)
		if e.labels, err = jsonLabels(d, e.labels); err != nil {
			return err
		}
	}
	e.labels = withDefaults(e.labels, e.common)
	if m.histogram {
		e.into.AddHistogram(e.into.ResolveHistogram(name, e.labels, e.origin), e.at, e.histogram(m))
		return nil
	}
	series := e.into.Resolve(name, e.labels, e.origin)
	e.into.Remember(key, series)
	e.into.Add(series, e.at, m.value)
	return nil
}

// histogram adds the last bucket, which the count implies.
func (e *Events) histogram(m *metric) *ipc.Histogram {
	buckets := slices.Clip(e.buckets[m.from:m.to])
	slices.SortFunc(buckets, func(a, b ipc.Bucket) int { return cmp.Compare(a.Bound, b.Bound) })
	if n := len(buckets); n > 0 && !math.IsInf(buckets[n-1].Bound, 1) {
		buckets = append(buckets, ipc.Bucket{Bound: math.Inf(1), Count: m.value})
	}
	return &ipc.Histogram{Count: m.value, Buckets: buckets}
}
