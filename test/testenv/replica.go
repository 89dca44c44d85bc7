//go:build unix

package testenv

import (
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Replica is a streaming replica of a server.
type Replica struct {
	*Postgres
	primary *Postgres
}

// StartReplica copies the server with pg_basebackup, and returns once the copy follows it.
func (p *Postgres) StartReplica() *Replica {
	p.t.Helper()
	r := &Replica{Postgres: newPostgres(p.t), primary: p}
	backup := r.command("pg_basebackup", "--dbname", p.URL, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	output, err := backup.CombinedOutput()
	require.NoError(p.t, err, "%s", output)
	r.Start()
	r.CatchUp()
	return r
}

// MakeSynchronous has the primary acknowledge a commit only once the replica has it.
func (r *Replica) MakeSynchronous() {
	r.t.Helper()
	r.primary.Exec("ALTER SYSTEM SET synchronous_standby_names = '*'")
	r.primary.Exec("SELECT pg_reload_conf()")
	r.primary.awaitTrue("EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
}

// CatchUp returns once the replica has replayed all that the primary has committed.
func (r *Replica) CatchUp() {
	r.t.Helper()
	position := r.primary.Text("pg_current_wal_flush_lsn()")
	r.awaitTrue(fmt.Sprintf("pg_last_wal_replay_lsn() >= '%s'", position))
}

// HoldBack catches up, and then ends the streaming. The replica gets nothing that the primary commits afterwards.
func (r *Replica) HoldBack() {
	r.t.Helper()
	r.CatchUp()
	r.Exec("ALTER SYSTEM SET primary_conninfo = ''")
	r.Exec("SELECT pg_reload_conf()")
	r.awaitTrue("NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")
}

// Promote crashes the primary, and makes the replica one.
func (r *Replica) Promote() {
	r.t.Helper()
	r.primary.Stop()
	r.Exec("SELECT pg_promote()")
	r.awaitTrue("NOT pg_is_in_recovery()")
}

// TakeOverAddress moves a promoted replica to the primary's port, as a floating address would.
func (r *Replica) TakeOverAddress() {
	r.t.Helper()
	r.Stop()
	r.port = r.primary.port
	r.URL = r.primary.URL
	r.Start()
}

// EitherURL names both servers, so that a client uses whichever takes writes.
func (r *Replica) EitherURL() string {
	const format = "postgres://svcmap@127.0.0.1:%d,127.0.0.1:%d/postgres?sslmode=disable&target_session_attrs=read-write"
	return fmt.Sprintf(format, r.primary.port, r.port)
}

// Text evaluates an SQL expression in the database of URL.
func (p *Postgres) Text(expression string) (text string) {
	p.t.Helper()
	conn, err := pgx.Connect(p.t.Context(), p.URL)
	require.NoError(p.t, err)
	defer conn.Close(p.t.Context())
	require.NoError(p.t, conn.QueryRow(p.t.Context(), "SELECT coalesce(("+expression+")::text, '')").Scan(&text))
	return text
}

func (p *Postgres) awaitTrue(expression string) {
	p.t.Helper()
	for began := time.Now(); p.Text(expression) != "true"; time.Sleep(20 * time.Millisecond) {
		require.Less(p.t, time.Since(began), startTimeout, "waiting for %s", expression)
	}
}
