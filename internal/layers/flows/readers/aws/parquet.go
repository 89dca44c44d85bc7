package aws

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
)

const parquetMagic = "PAR1"

// Parquet is the format of flow logs that are delivered to S3 as Parquet.
type Parquet struct{}

// Name implements format.Format.
func (Parquet) Name() string { return "aws-parquet" }

// Recognise implements format.Format.
func (Parquet) Recognise(head []byte, _ *format.Batch) (format.Reading, error) {
	if !bytes.HasPrefix(head, []byte(parquetMagic)) {
		return format.Reading{}, format.ErrUnknown
	}
	return format.Reading{Container: splitParquet}, nil
}

func splitParquet(data *io.SectionReader, maxBytes int64, yield func(format.Part, int64) error) error {
	file, layout, err := openParquet(data)
	if err != nil {
		return err
	}
	if maxBytes > 0 && expandedSize(file) > float64(maxBytes) {
		return fmt.Errorf("%w: over %d bytes", format.ErrTooLarge, maxBytes)
	}
	for index := range file.RowGroups() {
		group, err := loadRowGroup(file, index, layout)
		if err != nil {
			return err
		}
		if err := yield(group.decode, group.rows); err != nil {
			return err
		}
	}
	return nil
}

func openParquet(data *io.SectionReader) (_ *parquet.File, _ *table.Layout, err error) {
	defer reportDamage(&err)
	if err := checkFooter(data); err != nil {
		return nil, nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, path := range file.Schema().Columns() {
		names = append(names, path[len(path)-1])
		if leaf, _ := file.Schema().Lookup(path...); len(path) > 1 || leaf.MaxRepetitionLevel > 0 {
			names[len(names)-1] = "" // no field of a flow log is nested
		}
	}
	layout := table.Schema(schema).Bind(names)
	if layout == nil {
		return nil, nil, fmt.Errorf("%w: Parquet without the columns srcaddr and dstaddr", format.ErrUnknown)
	}
	return file, layout, nil
}

// expandedSize charges each row at least the size of its addresses, since repeated values take no room in the file.
func expandedSize(file *parquet.File) (size float64) {
	const leastRowSize = 8
	for _, group := range file.Metadata().RowGroups {
		var stored float64
		for i := range group.Columns {
			stored += max(0, float64(group.Columns[i].MetaData.TotalUncompressedSize))
		}
		size += max(stored, leastRowSize*float64(group.NumRows))
	}
	return size
}

// reportDamage names the format in an error, and turns the library's panics on damaged files into errors.
func reportDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil && !errors.Is(*err, format.ErrTruncated) && !errors.Is(*err, format.ErrUnknown) {
		*err = fmt.Errorf("cannot read Parquet: %w", *err)
	}
}

// loadRowGroup copies the columns that the layout uses, still compressed, so that the file can be closed.
func loadRowGroup(file *parquet.File, index int, layout *table.Layout) (_ *rowGroup, err error) {
	defer reportDamage(&err)
	source := file.RowGroups()[index]
	group := &rowGroup{layout: layout, rows: source.NumRows(), columns: make([]*column, len(layout.Names))}
	for i, chunk := range source.ColumnChunks() {
		if !layout.Uses(row.Column(i + 1)) {
			continue
		}
		meta := &file.Metadata().RowGroups[index].Columns[i].MetaData
		stored := extent{offset: meta.DataPageOffset}
		if meta.DictionaryPageOffset != 0 {
			stored.offset = meta.DictionaryPageOffset
		}
		if meta.TotalCompressedSize > file.Size() {
			return nil, errors.New("a column is larger than the file")
		}
		stored.data = make([]byte, meta.TotalCompressedSize)
		if _, err := file.ReadAt(stored.data, stored.offset); err != nil {
			return nil, err
		}
		if err := checkPages(stored.data, meta, group.rows); err != nil {
			return nil, err
		}
		group.columns[i] = &column{pages: chunk.(*parquet.FileColumnChunk).PagesFrom(stored)}
	}
	return group, nil
}

// extent is a copy of one part of a file, read at the file's offsets.
type extent struct {
	offset int64
	data   []byte
}

func (e extent) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(e.data).ReadAt(p, offset-e.offset)
}
