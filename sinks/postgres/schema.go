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
	//go:embed pooled.sql
	pooledSQL string
)

// createSchema leaves what exists alone, so a joining member needs no right to change it and blocks nobody.
func createSchema(ctx context.Context, conn *pgx.Conn) error {
	if err := createUnlessFound(ctx, conn, "svcmap_write", schemaSQL); err != nil || !behindPooler(conn) {
		return err
	}
	return createUnlessFound(ctx, conn, "svcmap_write_pooled", fmt.Sprintf(pooledSQL, settings(true)))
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
