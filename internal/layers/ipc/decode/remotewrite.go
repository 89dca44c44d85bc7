package decode

import (
	"cmp"
	"errors"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

const (
	nameLabel = "__name__"
	// maxLabels is far above what Prometheus or OpenTelemetry allow by default.
	maxLabels = 1024
	// maxSeries is room for about half a million samples.
	maxSeries = 8 << 20
)

var (
	errNoName = errors.New("a series has no name")
	errSeries = errors.New("a series is over 8 MiB")
	errLabels = errors.New("a series has over 1024 labels")
)

// Written counts the valid records of a remote write, whether or not they say anything of calls.
type Written struct{ Samples, Histograms uint64 }

// write is one remote write request. The two versions differ in how a series holds its labels.
type write struct {
	*ipc.Collector
	Written
	// symbols and their hashes are those of version 2.
	symbols []string
	hashes  []uint64

	// The series being read.
	refs                []uint64
	labels              mapping.Labels
	samples, histograms [][]byte
	native              native
}

// RemoteWrite1 reads a prometheus.WriteRequest. After an error, nothing of it should count.
func RemoteWrite1(body []byte, into *ipc.Collector) (Written, error) {
	w := &write{Collector: into}
	return w.eachSeries(body, 1, w.series1)
}

func (w *write) eachSeries(body []byte, number protowire.Number, read func([]byte) error) (Written, error) {
	f := wire.Fields{Rest: body}
	for f.Next() {
		if f.Number != number {
			continue
		}
		w.Line++
		if len(f.Bytes) > maxSeries {
			return Written{}, errSeries
		}
		w.refs = w.refs[:0]
		w.labels = w.labels[:0]
		w.samples = w.samples[:0]
		w.histograms = w.histograms[:0]
		before := w.Invalid
		if err := read(f.Bytes); err != nil {
			return Written{}, err
		}
		valid := uint64(len(w.samples)+len(w.histograms)) - (w.Invalid - before)
		histograms := min(valid, uint64(len(w.histograms))) // a series holds one kind or the other
		w.Samples = w.Samples + valid - histograms
		w.Histograms += histograms
	}
	return w.Written, f.Err
}

func (w *write) series1(message []byte) (err error) {
	var name, labelled []byte
	f := wire.Fields{Rest: message}
	for f.Next() && err == nil {
		switch f.Number {
		case 1:
			labelled = message[:len(message)-len(f.Rest)]
			if name == nil {
				var label, value []byte
				if label, value, err = pair(f.Bytes); string(label) == nameLabel {
					name = value
				}
			}
		case 2:
			w.samples = append(w.samples, f.Bytes)
		case 4:
			w.histograms = append(w.histograms, f.Bytes)
		}
	}
	if err = cmp.Or(err, f.Err); err != nil || !w.wanted(view(name)) {
		return err
	}
	return w.add(view(name), xxh3.Hash(labelled), func() error { return w.labels1(labelled) })
}

func (w *write) labels1(labelled []byte) error {
	for f := (wire.Fields{Rest: labelled}); f.Next() && len(w.labels) <= maxLabels; {
		if f.Number == 1 {
			name, value, err := pair(f.Bytes)
			if err != nil {
				return err
			}
			w.labels = append(w.labels, mapping.Label{Name: mapping.Normal(view(name)), Value: view(value)})
		}
	}
	return nil
}

// wanted accounts for the series unless its name can matter.
func (w *write) wanted(name string) bool {
	switch {
	case name == "":
		w.refuse(errNoName)
	case !w.Wants(mapping.Normal(name)):
		w.Ignore(len(w.samples) + len(w.histograms))
	default:
		return true
	}
	return false
}

func (w *write) refuse(err error) {
	for range len(w.samples) + len(w.histograms) {
		w.Malformed(err)
	}
}

// add reads the labels only of a series that is new, or that has native histograms.
func (w *write) add(name string, key uint64, readLabels func() error) error {
	series, known := w.Recall(key)
	if !known || len(w.histograms) > 0 {
		if err := readLabels(); err != nil {
			return err
		}
		if len(w.labels) > maxLabels {
			w.refuse(errLabels)
			return nil
		}
		series = w.Resolve(mapping.Normal(name), w.labels, ipc.Origin{})
		w.Remember(key, series)
	}
	for _, sample := range w.samples {
		var value float64
		var millis int64
		f := wire.Fields{Rest: sample}
		for f.Next() {
			switch f.Number {
			case 1:
				value = f.Double()
			case 2:
				millis = int64(f.Scalar)
			}
		}
		if f.Err != nil {
			return f.Err
		}
		w.Add(series, ipc.FromMillis(millis), value)
	}
	if len(w.histograms) == 0 {
		return nil
	}
	return w.addHistograms(w.ResolveHistogram(mapping.Normal(name), w.labels, ipc.Origin{}))
}

func (w *write) addHistograms(series ipc.HistogramSeries) error {
	for _, message := range w.histograms {
		if err := w.native.read(message); errors.Is(err, wire.ErrDamaged) {
			return err
		} else if err != nil {
			w.Malformed(err)
		} else {
			w.AddHistogram(series, ipc.FromMillis(w.native.millis), &w.native.Histogram)
		}
	}
	return nil
}
