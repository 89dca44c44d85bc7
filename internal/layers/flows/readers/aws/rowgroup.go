package aws

import (
	"errors"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
)

type rowGroup struct {
	layout *table.Layout
	rows   int64
	// columns is nil where the layout has no use for one.
	columns []*column
}

func (g *rowGroup) decode(out *format.Batch) (err error) {
	defer reportDamage(&err)
	defer g.close()
	number := make([]byte, 0, 64)
	for range g.rows {
		for i, values := range g.columns {
			var cell []byte
			if values != nil {
				value, err := values.next()
				if err != nil {
					return err
				}
				cell = spell(value, number)
			}
			out.Row.Put(row.Column(i+1), cell)
		}
		out.Line++
		g.layout.Emit(out)
	}
	return nil
}

func (g *rowGroup) close() {
	for _, values := range g.columns {
		if values != nil {
			parquet.Release(values.page)
			_ = values.pages.Close() // it reads from memory
		}
	}
}

// spell writes a value as a text log would, whatever the type of its column.
func spell(value parquet.Value, scratch []byte) []byte {
	if value.IsNull() {
		return nil
	}
	switch value.Kind() {
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return value.ByteArray()
	case parquet.Int32:
		return strconv.AppendInt(scratch, int64(value.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(scratch, value.Int64(), 10)
	case parquet.Double:
		return strconv.AppendFloat(scratch, value.Double(), 'f', -1, 64)
	case parquet.Int96: // the time stamps of Athena and Spark: nanoseconds of the day, then the Julian day
		const unixEpochDay = 2440588
		stamp := value.Int96()
		return strconv.AppendInt(scratch, (int64(stamp[2])-unixEpochDay)*86400+stamp.Int64()/1e9, 10)
	default:
		return []byte(value.String())
	}
}

// column reads values one by one. A value is valid until the next is read.
type column struct {
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer [256]parquet.Value
	unread []parquet.Value
}

func (c *column) next() (parquet.Value, error) {
	for len(c.unread) == 0 {
		if err := c.refill(); err != nil {
			return parquet.Value{}, err
		}
	}
	value := c.unread[0]
	c.unread = c.unread[1:]
	return value, nil
}

func (c *column) refill() (err error) {
	if c.values == nil {
		parquet.Release(c.page)
		c.page = nil
		if c.page, err = c.pages.ReadPage(); err != nil {
			return err
		}
		c.values = c.page.Values()
	}
	n, err := c.values.ReadValues(c.buffer[:])
	c.unread = c.buffer[:n]
	if errors.Is(err, io.EOF) || n == 0 && err == nil {
		c.values = nil
		return nil
	}
	return err
}
