package readers

import (
	"fmt"
	"regexp"
	"sync"

	"golang.org/x/text/encoding/charmap"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// errUnrelated marks an input that does not even resemble data about calls.
var errUnrelated = fmt.Errorf("%w", ErrUnknownFormat)

// resemblance is a kind of input that no reader takes, and what to do with it.
type resemblance struct {
	start  *regexp.Regexp
	advice string
	// cause is errUnrelated if nothing is lost without such a file.
	cause error
}

// resemblances are matched against bytes that are read as Latin-1.
var resemblances = sync.OnceValue(func() []resemblance {
	data := func(start, advice string) resemblance {
		return resemblance{regexp.MustCompile(start), advice, ErrUnknownFormat}
	}
	return []resemblance{
		data(`^([\xd4\x4d][\xc3\x3c]\xb2\xa1|\xa1\xb2[\xc3\x3c][\xd4\x4d]|\n\r\r\n)`, "a packet capture; run zeek -r on it, and give the conn.log"),
		data(`^\x0c\xa5`, "a file of nfcapd; print it with nfdump -o csv, and name the columns as the native format does"),
		data(`^(\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d|\x04\x22\x4d\x18)`, "another compression than gzip; decompress it, and pipe it to -"),
		data(`(?s)^.{4}\x28\xb5\x2f\xfd`, "a Collector's compressed file; turn off the file exporter's compression"),
		data(`^PK\x03\x04`, "a zip archive or a workbook; unpack it, or save the sheet as CSV"),
		data(`(?s)^.{257}ustar`, "a tar archive; unpack it, and give the folder"),
		data(`\[\d\d/\w{3}/\d{4}:[\d:]{8} .\d{4}\]`, "an access log; give nginx the combined format and then upstream=$upstream_addr $request_id"),
		data(`"upstream_(host|addr)"`, "an access log; give each request a line of its own, with its time, status and client"),
		data(`"_source"`, "an answer of Elasticsearch with no known spans or flows; rename the fields under _source to those of the native format"),
		data(`(?i)"span_?id"`, "spans in another tool's form; export them as OTLP JSON, as the Collector's file exporter does"),
		{regexp.MustCompile(`(?i)^\W{0,8}(apiVersion|address[,;\t])`), "an inventory; give it with --inventory", errUnrelated},
	}
})

// refusal says what an input that no reader knows resembles.
func refusal(head []byte, known string) error {
	text, _ := charmap.ISO8859_1.NewDecoder().Bytes(head) // every byte is a character
	for _, r := range resemblances() {
		if r.start.Match(text) {
			return fmt.Errorf("%w: it looks like %s", r.cause, r.advice)
		}
	}
	return fmt.Errorf("%w: it starts with %s, which is no trace, no metric, and none of %s", errUnrelated, row.Quote(head), known)
}
