// Package readers turns files, streams and messages into flow records. docs/inputs.md describes the formats.
package readers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/aws"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/azure"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/elastic"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/gcp"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/hubble"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/native"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/netflow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/zeek"
)

// The errors that end the reading of an input. They are wrapped with its name and the cause.
var (
	ErrUnknownFormat = format.ErrUnknown
	ErrTruncated     = format.ErrTruncated
	ErrTooLarge      = format.ErrTooLarge
)

// Options says how to read inputs. The zero value recognises them from their content.
type Options struct {
	// Format is one of Formats, or empty.
	Format string
	// Fields is the layout of AWS records that have no header.
	Fields []string
	// MaxBytes limits the size of an input after decompression. Zero means no limit.
	MaxBytes int64
	// MaxHeld limits Parquet or an answer of Loki that is held in memory, because it is piped or gzipped. Zero means 1 GiB.
	MaxHeld int64
	// Growing says that the input may go on, so that a last line with no newline counts only if it is evidently whole.
	Growing bool
	// Others, if set, picks out the inputs that are no flow logs. They go to Divert, or without it are passed over.
	Others Others
	Divert func(name, format string, content io.Reader) error
}

// Validate reports options that no input could be read with.
func (o Options) Validate() error {
	_, err := o.formats()
	return err
}

// formats lists the formats that the options allow, the most distinctive first.
func (o Options) formats() ([]format.Format, error) {
	awsText, err := aws.Text(o.Fields)
	if err != nil {
		return nil, err
	}
	all := []format.Format{
		native.Protobuf{},
		aws.Parquet{},
		azure.Format{},
		native.JSON(),
		hubble.Format(),
		gcp.Format(),
		netflow.Goflow2(),
		netflow.NetObserv(),
		zeek.JSON(),
		elastic.Format(),
		aws.JSON(),
		aws.NewCloudWatch(awsText),
		awsText,
		zeek.Text(),
		native.CSV(),
	}
	if o.Format == "" {
		return all, nil
	}
	if at := slices.IndexFunc(all, func(f format.Format) bool { return strings.EqualFold(f.Name(), o.Format) }); at >= 0 {
		return all[at : at+1], nil
	}
	if o.otherFormat(nil) != "" {
		return nil, nil
	}
	return nil, fmt.Errorf("%w %q: want one of %s", ErrUnknownFormat, o.Format, strings.Join(o.Formats(), ", "))
}

// Formats lists the values of Format.
func (o Options) Formats() []string {
	if o.Others == nil {
		return Formats()
	}
	return append(Formats(), o.Others.Formats()...)
}

// Formats lists the formats of flow logs.
func Formats() []string {
	all, _ := Options{}.formats() // the zero options are valid
	return strings.Split(names(all), ", ")
}

func names(formats []format.Format) string {
	var list []string
	for _, f := range formats {
		list = append(list, f.Name())
	}
	return strings.Join(list, ", ")
}

// ParseFields splits a list of AWS fields, written as "${a} ${b}", "a b" or "a,b".
func ParseFields(list string) []string {
	return strings.FieldsFunc(list, func(char rune) bool {
		return unicode.IsSpace(char) || strings.ContainsRune(`${},"'`, char)
	})
}

// recognise finds how to read an input from its first bytes.
func recognise(formats []format.Format, data []byte, scratch *format.Batch) (format.Reading, error) {
	head := data[:min(len(data), format.HeadSize)]
	if end := bytes.LastIndexByte(head, '\n'); len(head) == format.HeadSize && end > 0 {
		head = head[:end+1] // half a header would pass for a whole one
	}
	if reading, ok := recogniseFirstObject(formats, head, scratch); ok {
		return reading, nil
	}
	var advice error
	for _, f := range formats {
		reading, err := f.Recognise(head, scratch)
		if err == nil {
			return reading, nil
		}
		if advice == nil && errors.Unwrap(err) != nil {
			advice = err
		}
	}
	if bytes.IndexByte(head, '\n') < 0 && bytes.Count(head, []byte{'\r'}) > 1 && utf8.Valid(head) {
		advice = fmt.Errorf("%w: its lines end in CR alone; save it with LF or CRLF", ErrUnknownFormat)
	}
	if advice != nil {
		return format.Reading{}, advice
	}
	return format.Reading{}, refusal(head, names(formats))
}

// recogniseFirstObject spares a message of many JSON lines from being searched by each format that it is not in.
func recogniseFirstObject(formats []format.Format, head []byte, scratch *format.Batch) (format.Reading, bool) {
	if line, rest := format.NextLine(head); len(rest) > 0 && bytes.HasPrefix(line, []byte("{")) {
		for _, f := range formats {
			if reading, err := f.Recognise(line, scratch); err == nil {
				return reading, reading.Bare
			}
		}
	}
	return format.Reading{}, false
}

// blank reports whether data holds nothing but white space.
func blank(data []byte) bool {
	return len(bytes.TrimSpace(bytes.TrimPrefix(data, []byte(format.BOM)))) == 0
}
