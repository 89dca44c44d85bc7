package admin

import (
	"fmt"
	"io"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/sinks/routed"
)

// Describe says where the migration stands and what the operator can do next, or how the last one ended.
func (m *Migrations) Describe() []string {
	if m.Migration == nil && m.Last == nil {
		return nil
	}
	if m.Migration == nil {
		return []string{fmt.Sprintf("The last migration, of %s, was %s at %s.", m.Last.title(), m.Last.Phase, render.Time(m.Last.Since))}
	}
	now := m.Migration
	lines := []string{fmt.Sprintf("Migration of %s: %s.", now.title(), now.Step())}
	if now.Failure != "" {
		lines = append(lines, "The last switch was given up: "+now.Failure)
	}
	if !m.Resting() {
		return lines
	}
	if !now.ShadowedUpTo.IsZero() {
		lines = append(lines, fmt.Sprintf("Both engines have every write up to %s.", render.Time(now.ShadowedUpTo)))
	}
	if now.Promoted {
		return append(lines, "Next: `svcmap store migrate retire`, which is final, or `rollback`.")
	}
	return append(lines, "Next: `svcmap store migrate promote`, or `cancel`.")
}

// Step says in a few words what is going on.
func (m *Migration) Step() string {
	text := string(m.Phase)
	switch {
	case m.Phase == routed.Ready:
		text += fmt.Sprintf("; %s entries were compared, and %s had to be repaired", render.Count(uint64(m.Compared)), render.Count(uint64(m.Repaired)))
	case m.Phase == routed.Promoted:
		text += "; the new engine answers, and the old one is kept up to date"
	case m.DoneBytes > 0:
		text += fmt.Sprintf(", %s of about %s", size(m.DoneBytes), size(max(m.DoneBytes, m.TotalBytes)))
	}
	if m.Error != "" {
		text += "; HELD UP by: " + m.Error
	}
	return text
}

// WriteText is Describe, and says after an end what is left to remove.
func (m *Migrations) WriteText(w io.Writer) error {
	lines := m.Describe()
	switch last := m.Last; {
	case len(lines) == 0:
		lines = []string{"No migration is under way."}
	case m.Migration == nil && last.Promoted && len(last.Namespaces) == 0:
		lines = append(lines, fmt.Sprintf("Give the new URL as --store from the next start on. Once every member has it, remove %s.", last.From))
	}
	return writeLines(w, lines)
}
