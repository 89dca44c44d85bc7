package accesslog_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/accesslog"
)

func FuzzEveryLineIsCounted(f *testing.F) {
	for _, line := range []string{
		`h2 2026-01-01T10:00:01.1Z app/lb/1 10.0.0.1:1 10.0.1.1:80 0.0 0.2 0.0 200 200 3 3 "GET / HTTP/1.1"`,
		`tls 2.0 2026-01-01T10:00:01 net/lb/1 5e fd00::1:5 10.0.1.1:443 5 2`,
		`[2026-01-01T10:00:01Z] "GET / HTTP/2" 200 - - - "-" 1 0 2 2 "-" "c" "id" "a" "10.0.1.1:80" outbound|80||a.b.svc - 10.9.0.1:80 10.0.0.1:4 -`,
		`10.0.0.1 - - [01/Jan/2026:10:00:01 +0000] "GET / HTTP/1.1" 200 9 "-" "c" 8 0.2 [a] [] 10.0.1.1:80, unix:/a : b 0, 9 0.1, 0.2 502, 200`,
		`10.0.0.1 - - [01/Jan/2026:10:00:01 +0000] "GET / HTTP/1.1" 200 9 "-" "c" ua="10.0.1.1:80" urt=0.1`,
		`2026-01-01T05:00:01-05:00 lb haproxy[1]: 10.0.0.1:3 [01/Jan/2026:10:00:01.655] in~ a/b 0/0/1/2/+3 200 2 - - ---- 1/1/1/1/0 0/0 "GET /"`,
		`{"start_time":"2026-01-01T10:00:01Z","response_code":200,"upstream_host":"10.0.1.1:80","x-forwarded-for":"10.0.0.1"}`,
		`{"msec":1767261601.5,"remote_addr":"10.0.0.1","status":200,"upstream_addr":"10.0.1.1:80"}`,
	} {
		require.NotEmpty(f, accesslog.Recognise([]byte(line)), line)
		f.Add([]byte(line))
	}
	catalog := ipc.NewCatalog(nil)
	reader := accesslog.Reader{Inventory: func() *inventory.Inventory { return &inventory.Inventory{} }}
	f.Fuzz(func(t *testing.T, log []byte) {
		var lines uint64
		for line := range bytes.Lines(log) {
			lines += uint64(min(len(bytes.TrimSpace(line)), 1))
		}
		accesslog.Recognise(log)
		for _, format := range accesslog.Formats() {
			reader.Collector = catalog.Collect(ipc.Rules{})
			require.NoError(t, reader.Read(format, bytes.NewReader(log), func() error { return nil }))
			reader.Flush()
			require.Equal(t, lines, reader.Records().Read, format)
		}
	})
}
