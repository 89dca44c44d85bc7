package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// The SQLSTATEs disk_full and read_only_sql_transaction.
const diskFull, readOnly = "53100", "25006"

const (
	probeID    = "probe"
	probeBytes = 256 << 10
	probeEvery = time.Second
)

func codeOf(err error) string {
	if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		return failure.Code
	}
	return ""
}

func explainRefusal(err error) error {
	switch codeOf(err) {
	case diskFull:
		return fmt.Errorf("%w: its disk is full: %w", sinks.ErrNoRoom, err)
	case readOnly:
		return fmt.Errorf("%w: it is read-only (a standby, or a hosted database that is full): %w",
			sinks.ErrNoRoom, err)
	}
	return err
}

// noteRefusal keeps the reason until a probe gets through. Other writes tell nothing: they may fit into pages that
// exist, or have stopped because of the refusal.
func (s *Store) noteRefusal(err error) {
	if errors.Is(err, sinks.ErrNoRoom) && s.refusal.Swap(&err) == nil {
		go s.probeUntilAccepted()
	}
}

func (s *Store) probeUntilAccepted() {
	put := sinks.Batch{ID: probeID, Puts: []sinks.Entry{{Key: []byte{0}, Value: make([]byte, probeBytes)}}}
	remove := sinks.Batch{ID: probeID, Deletes: []sinks.Range{{}}}
	for {
		time.Sleep(probeEvery)
		err := s.Write(context.Background(), stamp.Namespace, put, remove)
		if err == nil || errors.Is(err, sinks.ErrClosed) {
			s.refusal.Store(nil)
			return
		}
	}
}

// Room implements sinks.Engine. PostgreSQL gives no warning, so this follows the first write that it refuses.
func (s *Store) Room() error {
	if refusal := s.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// Purge implements sinks.Engine. Only the server's own vacuum can drop old rows.
func (s *Store) Purge(context.Context, sinks.Space) error { return nil }
