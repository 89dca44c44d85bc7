package archive

import (
	"fmt"
	"path"
	"time"
)

// The tables. Spans holds each span once. Extras holds the stand-ins for links, and late parts of spans.
const (
	spansTable  = "spans"
	extrasTable = "span_extras"
)

const (
	hour       = int64(time.Hour / time.Microsecond)
	fileFormat = "%d-%d-%d-%d.parquet"
)

// partition is a folder as Hive names it, in UTC.
func partition(table string, micros int64) string {
	return table + time.UnixMicro(micros).UTC().Format("/date=2006-01-02/hour=15/")
}

// file is what a name tells: the first and last second in which a span starts, and the batch that it came from.
type file struct {
	name         string
	first, last  int64
	shard, block uint32
}

func (f file) named(table string) string {
	return partition(table, f.first*1e6) + fmt.Sprintf(fileFormat, f.first, f.last, f.shard, f.block)
}

func parseName(name string) (file, bool) {
	f := file{name: name}
	_, err := fmt.Sscanf(path.Base(name), fileFormat, &f.first, &f.last, &f.shard, &f.block)
	return f, err == nil
}
