package admin

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/sinks/routed"
)

// Migrations is the state of the mapping of namespaces to engines. It holds no URL.
type Migrations struct {
	MappingVersion uint64 `json:"mapping_version"`
	// Migration is the one under way, and Last the latest that has ended.
	Migration *Migration `json:"migration,omitempty"`
	Last      *Migration `json:"last_migration,omitempty"`
}

// Migration is a move of namespaces from one engine to another.
type Migration struct {
	From       string       `json:"from"`
	To         string       `json:"to"`
	Namespaces []string     `json:"namespaces,omitempty" doc:"Absent if everything is moved."`
	Phase      routed.Phase `json:"phase" doc:"announced, copying, comparing, ready, switching, holding, promoted, retiring or cancelling; once ended, retired or cancelled"`
	Since      time.Time    `json:"since"`
	Promoted   bool         `json:"promoted" doc:"Whether the new engine answers."`
	// DoneBytes and TotalBytes, which is an estimate, are for copying and comparing.
	DoneBytes  int64 `json:"done_bytes,omitempty"`
	TotalBytes int64 `json:"total_bytes,omitempty"`
	Compared   int64 `json:"compared_entries"`
	Repaired   int64 `json:"repaired_entries"`
	// ShadowedUpTo is a time before which every write has reached the engine that does not answer.
	ShadowedUpTo time.Time `json:"shadowed_up_to,omitzero"`
	// Error is why it is held up, and Failure why the last switch was given up.
	Error   string `json:"error,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// The phases of a migration that has ended.
const (
	Retired   routed.Phase = "retired"
	Cancelled routed.Phase = "cancelled"
)

// Resting reports whether nothing more happens until the operator acts.
func (m *Migrations) Resting() bool {
	return m.Migration == nil || m.Migration.Phase == routed.Ready || m.Migration.Phase == routed.Promoted
}

func migrationOf(move *routed.Move) *Migration {
	return &Migration{
		From: move.From, To: move.To, Namespaces: move.Namespaces, Phase: move.Phase, Since: move.Since.UTC().Truncate(time.Second),
		Promoted: move.Promoted, Compared: move.Compared, Repaired: move.Repaired, Failure: move.Failure,
	}
}

func (a *Admin) migrations(ctx context.Context) (*Migrations, error) {
	mapping, progress, err := a.config.Store.Router.State(ctx)
	if err != nil {
		return nil, err
	}
	all := &Migrations{MappingVersion: mapping.Version}
	if mapping.Last != nil {
		all.Last = migrationOf(mapping.Last)
		all.Last.Phase = Cancelled
		if all.Last.Promoted {
			all.Last.Phase = Retired
		}
	}
	if mapping.Move != nil {
		m := migrationOf(mapping.Move)
		m.From = mapping.Engines[m.From].Label
		m.To = mapping.Engines[m.To].Label
		m.DoneBytes = progress.Bytes
		m.TotalBytes = progress.TotalBytes
		m.Error = progress.Error
		if m.Phase != routed.Announced && m.Phase != routed.Copying {
			m.ShadowedUpTo = progress.ShadowedUpTo.UTC().Truncate(time.Second)
		}
		all.Migration = m
	}
	return all, nil
}
