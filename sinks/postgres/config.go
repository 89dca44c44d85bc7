package postgres

import (
	"cmp"
	"context"
	_ "embed" // for the SQL files
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections    = 16
	defaultConnectTimeout = 5 * time.Second
)

//go:embed session.sql
var sessionSQL string

// errBadURL says nothing of the URL, because nobody can tell which part of a malformed one is the password.
var errBadURL = errors.New("the store URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, " +
	"percent-encode any @ / ? # % or space in the password, and check the options and the files that they name")

func parseURL(url string) (*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if (scheme != "postgres" && scheme != "postgresql") || hasStrayAt(rest) {
		return nil, errBadURL
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errBadURL
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = defaultConnections
	}
	connection := config.ConnConfig
	connection.ConnectTimeout = cmp.Or(connection.ConnectTimeout, defaultConnectTimeout)
	connection.RuntimeParams["application_name"] = cmp.Or(connection.RuntimeParams["application_name"], "svcmap")
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connection.ConnectTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, sessionSQL)
		return err
	}
	return config, nil
}

// hasStrayAt finds a password with an unescaped delimiter. Part of it would pass for the host or the database, which
// error messages name.
func hasStrayAt(afterScheme string) bool {
	credentials, rest, found := strings.Cut(afterScheme, "@")
	return found && (strings.ContainsAny(credentials, "/?#") || strings.Contains(rest, "@"))
}
