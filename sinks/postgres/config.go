package postgres

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections    = 16
	defaultConnectTimeout = 5 * time.Second
	// statements is more than this package has.
	statements = 32
)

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
	// The default is for connections through a pooler: it names no statement, and still takes one round trip.
	directMode := connection.DefaultQueryExecMode
	connection.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	connection.DescriptionCacheCapacity = max(connection.DescriptionCacheCapacity, statements)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, max(connection.ConnectTimeout, callTimeout))
		defer cancel()
		if err := startSession(ctx, conn, directMode); err != nil {
			return err
		}
		// Each connection looks, because a pooler may be put in front of a running member.
		return createSchema(ctx, conn)
	}
	return config, nil
}

// hasStrayAt finds a password with an unescaped delimiter. Part of it would pass for the host or the database, which
// error messages name.
func hasStrayAt(afterScheme string) bool {
	credentials, rest, found := strings.Cut(afterScheme, "@")
	return found && (strings.ContainsAny(credentials, "/?#") || strings.Contains(rest, "@"))
}
