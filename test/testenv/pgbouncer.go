//go:build unix

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
)

const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = trust
auth_file = %s
pool_mode = transaction
%s
`

// StartPgBouncer puts PgBouncer in transaction mode in front of the server, with its defaults but for the given lines.
// The result turns the URL of one of the server's databases into that through the pooler.
func (p *Postgres) StartPgBouncer(settings ...string) (pooled func(url string) string) {
	p.t.Helper()
	program := Require(p.t, "pgbouncer")
	port := FreePort(p.t)
	base := filepath.Join(p.dir, fmt.Sprint("pgbouncer-", port))
	config := fmt.Sprintf(pgBouncerConfig, p.port, port, base+".users", strings.Join(settings, "\n"))
	require.NoError(p.t, os.WriteFile(base+".users", []byte(`"svcmap" ""`+"\n"), 0o644))
	require.NoError(p.t, os.WriteFile(base+".ini", []byte(config), 0o644))
	log, err := os.Create(base + ".log")
	require.NoError(p.t, err)
	defer log.Close()

	pooler := p.unprivileged(exec.Command(program, base+".ini"))
	pooler.Stderr = log
	require.NoError(p.t, pooler.Start())
	p.t.Cleanup(func() {
		_ = pooler.Process.Signal(syscall.SIGKILL) // It may have failed to start.
		_ = pooler.Wait()
	})
	pooled = func(url string) string {
		return strings.Replace(url, fmt.Sprintf(":%d/", p.port), fmt.Sprintf(":%d/", port), 1)
	}
	p.await(pooled(p.URL), log.Name())
	return pooled
}
