package decode

import (
	"errors"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/base/wire"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

const maxSymbols = 1 << 21

var (
	errSymbol  = errors.New("a series refers to a label that is not among the symbols")
	errSymbols = errors.New("a request has over two million symbols")
)

// RemoteWrite2 reads an io.prometheus.write.v2.Request. After an error, nothing of it should count.
func RemoteWrite2(body []byte, into *ipc.Collector) (Written, error) {
	w := &write{Collector: into}
	for f := (wire.Fields{Rest: body}); f.Next(); {
		if f.Number != 4 {
			continue
		}
		w.symbols = append(w.symbols, view(f.Bytes))
		w.hashes = append(w.hashes, xxh3.Hash(f.Bytes))
		if len(w.symbols) > maxSymbols {
			return Written{}, errSymbols
		}
	}
	return w.eachSeries(body, 5, w.series2)
}

func (w *write) series2(message []byte) error {
	f := wire.Fields{Rest: message}
	irrelevant := false
	for f.Next() {
		switch f.Number {
		case 1:
			if irrelevant = irrelevant || len(w.refs) == 0 && w.startsUnwanted(f.Bytes); !irrelevant {
				w.refs = f.Repeated(w.refs, protowire.VarintType)
			}
		case 2:
			w.samples = append(w.samples, f.Bytes)
		case 3:
			w.histograms = append(w.histograms, f.Bytes)
		}
	}
	if f.Err != nil || irrelevant {
		w.Ignore(len(w.samples) + len(w.histograms))
		return f.Err
	}
	name, key, err := w.identify()
	if err != nil {
		w.refuse(err)
	} else if w.wanted(name) {
		return w.add(name, key, w.labels2)
	}
	return nil
}

// startsUnwanted spares most series the reading of their references: labels are sorted, so the name is mostly first.
func (w *write) startsUnwanted(refs []byte) bool {
	label, n := protowire.ConsumeVarint(refs)
	value, m := protowire.ConsumeVarint(refs[max(n, 0):])
	return m > 0 && max(label, value) < uint64(len(w.symbols)) && w.symbols[label] == nameLabel &&
		w.symbols[value] != "" && !w.Wants(mapping.Normal(w.symbols[value]))
}

// identify returns the name of the series, and a hash of its labels.
func (w *write) identify() (name string, key uint64, err error) {
	for i, ref := range w.refs {
		if ref >= uint64(len(w.symbols)) || len(w.refs)%2 != 0 {
			return "", 0, errSymbol
		}
		key = (key^key>>29)*0x9e3779b97f4a7c15 + w.hashes[ref]
		if name == "" && i%2 == 1 && w.symbols[w.refs[i-1]] == nameLabel {
			name = w.symbols[ref]
		}
	}
	return name, key, nil
}

func (w *write) labels2() error {
	for i := 0; i < len(w.refs) && len(w.labels) <= maxLabels; i += 2 {
		w.labels = append(w.labels, mapping.Label{Name: mapping.Normal(w.symbols[w.refs[i]]), Value: w.symbols[w.refs[i+1]]})
	}
	return nil
}
