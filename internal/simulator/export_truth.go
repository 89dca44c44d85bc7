package simulator

// TruthAs is the Truth that a map of the log in a format must show.
func (l *Log) TruthAs(format Format) *Truth {
	truth := l.Truth()
	if !format.Counts() {
		for i := range truth.Edges {
			truth.Edges[i].Bytes = 0
			truth.Edges[i].Packets = 0
		}
	}
	if format == GCP || format == GCPArray {
		truth.Marks = []string{"sampled_records"}
	}
	if e := format.exporter(); e != nil {
		truth.Records = 0
		truth.NoData = 0
		for v := range l.views(0) {
			if e.keeps == nil || e.keeps(v) {
				truth.Records++
			}
		}
	}
	return truth
}
