package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// numberedRecords returns a file of records of one byte each, with the numbers from first up to end.
func numberedRecords(first, end int) []byte {
	file := []byte("srcaddr,dstaddr,srcport,dstport,bytes,start\n")
	for n := first; n < end; n++ {
		file = fmt.Appendf(file, "10.0.0.1,10.0.0.2,%d,443,1,%d\n", 33000+n%1000, 1767261600+n/1000)
	}
	return file
}

func TestExportsOfRangesThatOverlapCountOnce(t *testing.T) {
	t.Parallel()
	const each = 5000
	server := harness.Serve(t, keepForever)
	total := 0
	for _, shared := range []int{1, 2, 3, 4, 9, 40, 300} {
		for _, laterFirst := range []bool{false, true} {
			first := numberedRecords(total, total+each+shared)
			second := numberedRecords(total+each, total+2*each)
			if laterFirst {
				first, second = second, first
			}
			sent := harness.Run(t, "ingest", "--server", server.URL, harness.File(t, "export.csv", first))
			require.Zero(t, sent.Status, sent.Stderr)
			answer := server.OK(http.MethodPost, "/v1/ingest", second)
			assert.Contains(t, answer, fmt.Sprintf(`"duplicate":%d}`, shared))
			total += 2 * each
		}
	}
	assert.EqualValues(t, total, bytesInMap(server.Map()))
}
