//go:build linux

package capture_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// awaitPort connects from the machine to itself, which is no edge.
func awaitPort(t *testing.T, m *lab.Machine, address string) {
	eventually(t, func(t *assert.CollectT) {
		conn, err := lab.On(m, func() (net.Conn, error) { return net.Dial("tcp", address) })
		require.NoError(t, err)
		_ = conn.Close()
	})
}

// startNginx serves half a megabyte as /page.
func startNginx(t *testing.T, m *lab.Machine, address string) {
	root := filepath.Dir(harness.File(t, "page", make([]byte, 512<<10)))
	config := harness.File(t, "nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid %[1]s/pid; events {}
		http {
			access_log off; client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			server { listen %[2]s; root %[3]s; }
		}`, t.TempDir(), address, root))
	m.Start(exec.Command(testenv.Require(t, "nginx"), "-e", "stderr", "-c", config))
	awaitPort(t, m, address)
}

func startHAProxy(t *testing.T, m *lab.Machine, address, backend string) {
	config := harness.File(t, "haproxy.cfg", fmt.Sprintf(`global
		maxconn 100
	listen shop
		mode http
		timeout connect 1m
		timeout client 1m
		timeout server 1m
		bind %s
		server one %s
`, address, backend))
	m.Start(exec.Command(testenv.Require(t, "haproxy"), "-db", "-f", config))
	awaitPort(t, m, address)
}

// startPostgres takes any user of the site to the database postgres.
func startPostgres(t *testing.T, m *lab.Machine, host, port string) {
	initdb := "initdb"
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb = debian[len(debian)-1]
	}
	bin := filepath.Dir(testenv.Require(t, initdb))
	// PostgreSQL refuses to be root, and the parent of t.TempDir is closed to other users.
	const nobody = 65534
	data, err := os.MkdirTemp("", "svcmap-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(data)) })
	require.NoError(t, os.Chown(data, nobody, nobody))
	start := func(program string, args ...string) *lab.Process {
		cmd := exec.Command(filepath.Join(bin, program), append(args, "-D", data)...)
		cmd.Dir = data
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return m.Start(cmd)
	}
	require.Zero(t, start("initdb", "--username=svcmap", "--auth=trust", "--no-sync", "--no-locale").Wait())
	require.NoError(t, os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte("host all all 10.0.0.0/8 trust\n"), 0o600))
	start("postgres", "-F", "-h", host, "-p", port, "-k", "").Await("ready to accept connections")
}
