package aws

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	layout "github.com/parquet-go/parquet-go/format"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// The limits of Parquet's parts. Writers aim for pages of about 1 MiB.
const (
	maxFooter     = 2 << 20
	maxPageHeader = 256 << 10
	maxPageSize   = 128 << 20
	maxPageValues = 16 << 20
)

var errPageSize = fmt.Errorf("a page claims an impossible size, or more than the limit of %d MiB", maxPageSize>>20)

// checkFooter refuses a footer whose lists claim more than it holds, by passing over it without keeping anything.
func checkFooter(file *io.SectionReader) error {
	var trailer [4 + len(parquetMagic)]byte
	end := file.Size() - int64(len(trailer))
	if _, err := file.ReadAt(trailer[:], end); err != nil || string(trailer[4:]) != parquetMagic {
		return fmt.Errorf("%w: the Parquet footer is missing", format.ErrTruncated)
	}
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if size > min(end, maxFooter) {
		return fmt.Errorf("the footer claims %d bytes, more than the file or the limit of %d MiB", size, maxFooter>>20)
	}
	footer := make([]byte, size)
	if _, err := file.ReadAt(footer, end-size); err != nil {
		return err
	}
	return passOverFields(thriftReader(footer), 0)
}

func decodeThrift(data []byte, into any) (size int, err error) {
	if err := passOverFields(thriftReader(data), 0); err != nil {
		return 0, err
	}
	reader := thriftReader(data)
	err = thrift.NewDecoder(reader).Decode(into)
	return reader.BytesRead(), err
}

// checkPages refuses a column whose pages claim more than it can hold. The library allocates whatever a page claims,
// and running out of memory cannot be recovered from.
func checkPages(data []byte, meta *layout.ColumnMetaData, rows int64) error {
	unclaimed := meta.TotalUncompressedSize
	for len(data) > 0 {
		var page layout.PageHeader
		headerSize, err := decodeThrift(data[:min(len(data), maxPageHeader)], &page)
		if err != nil {
			return err
		}
		data = data[headerSize:]
		stored := int(page.CompressedPageSize)
		size := int64(page.UncompressedPageSize)
		values := int64(max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues, page.DataPageHeaderV2.V.NumNulls))
		if stored < 0 || stored > len(data) || size < 0 || size > min(unclaimed, maxPageSize) ||
			values > min(rows, maxPageValues) || int64(page.DictionaryPageHeader.V.NumValues) > size {
			return errPageSize
		}
		if meta.Codec == layout.Snappy && snappySize(&page, data[:stored]) > uint64(size) {
			return errPageSize
		}
		data = data[stored:]
		unclaimed -= size
	}
	return nil
}

// snappySize is the size that a Snappy block claims for itself. In version 2 pages the block follows the levels.
func snappySize(page *layout.PageHeader, body []byte) uint64 {
	if v2 := &page.DataPageHeaderV2; v2.Valid {
		if v2.V.IsCompressed.Valid && !v2.V.IsCompressed.V {
			return 0
		}
		body = body[v2.V.RepetitionLevelsByteLength+v2.V.DefinitionLevelsByteLength:]
	}
	size, _ := binary.Uvarint(body)
	return size
}
