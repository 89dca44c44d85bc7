package aws

import (
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// maxNesting is far above that of Parquet's metadata, which lists even a nested schema flat.
const maxNesting = 32

func thriftReader(data []byte) thrift.Reader {
	return new(thrift.CompactProtocol).NewReaderFromBytes(data)
}

// passOver reads a value and keeps nothing. The library would follow any nesting, and allocate what any list claims.
func passOver(r thrift.Reader, kind thrift.Type, depth int) (err error) {
	if depth > maxNesting {
		return fmt.Errorf("its metadata is nested more than %d deep", maxNesting)
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST:
		var list thrift.List
		for list, err = r.ReadList(); err == nil && list.Size > 0; list.Size-- {
			err = passOver(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		err = passOverFields(r, depth+1)
	default:
		err = fmt.Errorf("its metadata has a value of the unknown type %d", kind)
	}
	return err
}

func passOverFields(r thrift.Reader, depth int) error {
	for {
		field, err := r.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE { // the type is the value
			continue
		}
		if err := passOver(r, field.Type, depth); err != nil {
			return err
		}
	}
}
