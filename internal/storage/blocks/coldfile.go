package blocks

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/storage/blobs"
)

// file is the values that a Parquet file has taken over, by their keys in the store.
type file map[string][]byte

type entryRow struct {
	Key   []byte `parquet:"key"`
	Value []byte `parquet:"value,plain"`
}

// checksumKey is in the footer. Parquet's own checksums cover the content of pages, but not what says where they are.
const checksumKey = "svcmap.checksum"

func checksum(rows []entryRow) string {
	var sum uint64
	for _, row := range rows {
		sum = xxh3.HashSeed(row.Value, xxh3.HashSeed(row.Key, sum))
	}
	return strconv.FormatUint(sum, 16)
}

func (values file) rows() []entryRow {
	rows := make([]entryRow, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, entryRow{[]byte(key), values[key]})
	}
	return rows
}

func (values file) encode(to io.Writer) error {
	rows := values.rows()
	return parquet.Write(to, rows, parquet.SkipPageBounds("value"), parquet.DataPageStatistics(false), parquet.KeyValueMetadata(checksumKey, checksum(rows)))
}

func decodeFile(content []byte) (_ file, err error) {
	defer blobs.CatchBadParquet(&err)
	opened, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	if opened.NumRows() > opened.Size() { // the library would allocate them all
		return nil, errors.New("the file is damaged: it claims more rows than it has bytes")
	}
	rows, err := parquet.Read[entryRow](opened, opened.Size())
	if err != nil {
		return nil, err
	}
	if sum, _ := opened.Lookup(checksumKey); sum != checksum(rows) {
		return nil, errors.New("the file is damaged: its rows do not fit its checksum")
	}
	values := make(file, len(rows))
	for _, row := range rows {
		values[string(row.Key)] = row.Value
	}
	return values, nil
}
