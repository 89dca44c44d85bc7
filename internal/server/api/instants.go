package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/base/typedtime"
)

// parseInstant keeps the milliseconds, which is what is stored. No text means the base.
func parseInstant(name, text string, base time.Time) (time.Time, error) {
	at, _, err := typedtime.Parse(cmp.Or(strings.TrimSpace(text), "now"), base)
	if err != nil {
		return base, huma.Error400BadRequest(fmt.Sprintf("%s=%.64q is not a time: use RFC 3339 with its zone (2026-01-01T10:00:00Z), Unix seconds, or an offset (-7d, +2h)", name, text))
	}
	return at.Truncate(time.Millisecond).UTC(), nil
}
