//go:build unix

package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Postgres is a throw-away PostgreSQL server on loopback. It ends with the test that started it.
type Postgres struct {
	// URL is that of an empty database.
	URL string

	t         testing.TB
	bin, dir  string
	port      int
	server    *exec.Cmd
	paused    []int
	databases atomic.Int32
}

// nobody runs the server when the test runs as root, which PostgreSQL refuses.
const nobody = 65534

// StartPostgres returns once the server takes connections.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := newPostgres(t)
	output, err := p.command("initdb", "--username=svcmap", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8").CombinedOutput()
	require.NoError(t, err, "%s", output)
	const access = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n" +
		"host replication all 127.0.0.1/32 trust\n"
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "data", "pg_hba.conf"), []byte(access), 0o600))
	p.Start()
	return p
}

// newPostgres reserves a port and a folder.
func newPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{t: t, bin: PostgresBin(t), port: FreePort(t)}
	// The parent of t.TempDir is closed to other users.
	dir, err := os.MkdirTemp("", "svcmap-postgres-")
	require.NoError(t, err)
	p.dir = dir
	t.Cleanup(func() {
		p.Stop()
		require.NoError(t, os.RemoveAll(dir))
	})
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	p.URL = p.urlOf("postgres")
	return p
}

// PostgresBin returns the folder of the server's programs.
func PostgresBin(t testing.TB) string {
	t.Helper()
	initdb := "initdb"
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if _, err := exec.LookPath(initdb); err != nil && len(debian) > 0 {
		initdb = debian[len(debian)-1]
	}
	// A link to initdb may have none to the other programs beside it.
	path, err := filepath.EvalSymlinks(Require(t, initdb))
	require.NoError(t, err)
	return filepath.Dir(path)
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.bin, program), append([]string{"-D", filepath.Join(p.dir, "data")}, args...)...)
	return p.unprivileged(command)
}

func (p *Postgres) unprivileged(command *exec.Cmd) *exec.Cmd {
	command.Dir = p.dir
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

func (p *Postgres) urlOf(database string) string {
	return fmt.Sprintf("postgres://svcmap@127.0.0.1:%d/%s?sslmode=disable", p.port, database)
}

// Start starts a stopped server, with its data and port as they were.
func (p *Postgres) Start() {
	p.t.Helper()
	log, err := os.Create(filepath.Join(p.dir, "log"))
	require.NoError(p.t, err)
	defer log.Close()
	server := p.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", "", "-N", "200")
	server.Stderr = log
	require.NoError(p.t, server.Start())
	p.server = server
	p.await(p.URL, log.Name())
}

func (p *Postgres) await(url, log string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); execute(url, "SELECT 1") != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			output, _ := os.ReadFile(log)
			p.t.Fatalf("%s did not start:\n%s", url, output)
		}
	}
}

// Stop ends the server as a crash would, so the next start replays its log.
func (p *Postgres) Stop() {
	p.t.Helper()
	if p.server == nil {
		return
	}
	p.Resume()
	require.NoError(p.t, p.server.Process.Signal(syscall.SIGQUIT))
	_ = p.server.Wait() // The status of an immediate shutdown says nothing.
	p.server = nil
}

// Restart is Stop and then Start.
func (p *Postgres) Restart() {
	p.t.Helper()
	p.Stop()
	p.Start()
}

// Pause freezes the server and its children. Connections stay open, and get no answer until Resume.
func (p *Postgres) Pause() {
	p.t.Helper()
	pid := p.server.Process.Pid
	require.NoError(p.t, syscall.Kill(pid, syscall.SIGSTOP))
	p.paused = []int{pid}
	// Each child is in a session of its own, so no process group holds them all.
	children, err := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output()
	require.NoError(p.t, err)
	for field := range strings.FieldsSeq(string(children)) {
		if child, err := strconv.Atoi(field); err == nil && syscall.Kill(child, syscall.SIGSTOP) == nil {
			p.paused = append(p.paused, child)
		}
	}
}

// Resume undoes Pause.
func (p *Postgres) Resume() {
	for _, pid := range slices.Backward(p.paused) {
		_ = syscall.Kill(pid, syscall.SIGCONT) // It may have been exiting.
	}
	p.paused = nil
}

// NewDatabase makes another empty database, and returns its URL.
func (p *Postgres) NewDatabase() string {
	p.t.Helper()
	name := fmt.Sprintf("svcmap%d", p.databases.Add(1))
	p.Exec("CREATE DATABASE " + name + " TEMPLATE template0")
	return p.urlOf(name)
}

// NewGuardedDatabase makes an empty database that only the user "guarded" owns, and returns its URL with no password.
// The last password that was given holds for all such databases.
func (p *Postgres) NewGuardedDatabase(password string) string {
	p.t.Helper()
	name := fmt.Sprintf("svcmap%d", p.databases.Add(1))
	p.Exec("DO $$ BEGIN CREATE ROLE guarded LOGIN; EXCEPTION WHEN duplicate_object THEN END $$")
	p.Exec("ALTER ROLE guarded PASSWORD '" + password + "'")
	p.Exec("CREATE DATABASE " + name + " TEMPLATE template0 OWNER guarded")
	return strings.Replace(p.urlOf(name), "svcmap@", "guarded@", 1)
}

// Exec runs a statement as the superuser, in the database of URL.
func (p *Postgres) Exec(sql string) {
	p.t.Helper()
	require.NoError(p.t, execute(p.URL, sql))
}

func execute(url, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}
