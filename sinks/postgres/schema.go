package postgres

import (
	"context"
	_ "embed" // for the SQL files
	"fmt"

	"github.com/jackc/pgx/v5"
)

var (
	//go:embed schema.sql
	schemaSQL string
	//go:embed write.sql
	procedureSQL string
	//go:embed pooled.sql
	pooledSQL string
)

// createSchema leaves what exists alone, so a joining member needs no right to change it and blocks nobody.
func createSchema(ctx context.Context, conn *pgx.Conn) error {
	if err := createUnlessFound(ctx, conn, "svcmap_write", schemaSQL+procedureSQL); err != nil {
		return err
	}
	if err := upgradeProcedure(ctx, conn); err != nil || !behindPooler(conn) {
		return err
	}
	return createUnlessFound(ctx, conn, "svcmap_write_pooled", fmt.Sprintf(pooledSQL, settings(true)))
}

// upgradeProcedure replaces that of the first release, if this user may. It is correct too, but queues more writes.
func upgradeProcedure(ctx context.Context, conn *pgx.Conn) error {
	const replaceable = `SELECT FROM pg_proc
		WHERE oid = to_regproc('svcmap_write') AND obj_description(oid, 'pg_proc') IS NULL
			AND pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'CREATE')
			AND current_setting('transaction_read_only') = 'off'`
	found, err := conn.Exec(ctx, replaceable)
	if err != nil || found.RowsAffected() == 0 {
		return err
	}
	if _, err := conn.Exec(ctx, procedureSQL); err != nil {
		return fmt.Errorf("replace svcmap_write: %w", err)
	}
	return nil
}

func createUnlessFound(ctx context.Context, conn *pgx.Conn, procedure, sql string) error {
	found, err := conn.Exec(ctx, fmt.Sprintf("SELECT WHERE to_regproc('%s') IS NOT NULL", procedure))
	if err != nil || found.RowsAffected() == 1 {
		return err
	}
	if _, err := conn.Exec(ctx, sql); err != nil {
		return fmt.Errorf("create %s: %w", procedure, err)
	}
	return nil
}
