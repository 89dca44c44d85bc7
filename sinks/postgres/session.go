package postgres

import (
	"context"
	_ "embed" // for the SQL files
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// settingsSQL is a select list. Its column local limits the settings to the transaction.
//
//go:embed settings.sql
var settingsSQL string

var (
	// Conditions must see what was committed while they waited for their lock.
	sessionSettingsSQL = "SELECT set_config('default_transaction_isolation', 'read committed', false), " +
		settings(false)
	localSettingsSQL = "SELECT " + settings(true)
)

func settings(local bool) string {
	return fmt.Sprintf("%s FROM (VALUES (%t)) AS scope(local)", strings.TrimSpace(settingsSQL), local)
}

// directKey is where a connection that has a server process to itself keeps its pgx.QueryExecMode.
const directKey = "svcmap.direct"

// startSession applies the settings once if the connection has a server process to itself. Behind a pooler each
// transaction may get another process, which other clients use too, so nothing may be set or prepared for longer.
// A pooler shows itself by greeting the client with a process id of its own making.
func startSession(ctx context.Context, conn *pgx.Conn, directMode pgx.QueryExecMode) error {
	ifDirect := fmt.Sprint(" WHERE pg_backend_pid() = ", conn.PgConn().PID())
	applied, err := conn.Exec(ctx, sessionSettingsSQL+ifDirect)
	if err == nil && applied.RowsAffected() == 1 {
		conn.PgConn().CustomData()[directKey] = directMode
	}
	return err
}

func behindPooler(conn *pgx.Conn) bool { return conn.PgConn().CustomData()[directKey] == nil }

// send runs a statement that needs no settings from the client.
func send(ctx context.Context, conn *pgx.Conn, sql string, args []any) (pgx.Rows, error) {
	if mode := conn.PgConn().CustomData()[directKey]; mode != nil {
		args = append([]any{mode}, args...)
	}
	return conn.Query(ctx, sql, args...)
}

// read runs a query under the settings, in one round trip.
func read(ctx context.Context, conn *pgx.Conn, sql string, args []any, take func(pgx.Rows) error) error {
	if behindPooler(conn) {
		// A batch is one transaction.
		var batch pgx.Batch
		batch.Queue(localSettingsSQL)
		batch.Queue(sql, args...).Query(take)
		return conn.SendBatch(ctx, &batch).Close()
	}
	rows, err := send(ctx, conn, sql, args)
	if err != nil {
		return err
	}
	return take(rows)
}
