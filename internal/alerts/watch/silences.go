package watch

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/messages"
)

const maxSilences = 1000

// SilenceID follows from the content, so that a request that is sent twice makes one silence.
func SilenceID(s *messages.Silence) string {
	return digest(s.Service, s.Rule, strconv.FormatInt(s.From, 10), strconv.FormatInt(s.To, 10))[:12]
}

// AddSilence fails if there are too many.
func (s *State) AddSilence(silence *messages.Silence) error {
	if len(s.Silences.Rows) >= maxSilences && s.Silences.Rows[silence.Id] == nil {
		return fmt.Errorf("there are %d silences already; end some first", maxSilences)
	}
	s.Silences.put(silence.Id, silence)
	return nil
}

// EndSilence fails if there is no such silence.
func (s *State) EndSilence(id string) error {
	if s.Silences.Rows[id] == nil {
		return fmt.Errorf("no silence has the id %q", id)
	}
	s.Silences.remove(id)
	return nil
}

// Silenced reports whether a maintenance window covers the alert at a time.
func Silenced(alert *messages.Alert, silences iter.Seq[*messages.Silence], at int64) bool {
	for s := range silences {
		about := s.Service == "" || strings.EqualFold(s.Service, alert.Source) || strings.EqualFold(s.Service, alert.Target) || strings.EqualFold(s.Service, alert.Feed)
		if about && s.From <= at && at < s.To && (s.Rule == "" || s.Rule == alert.Rule) {
			return true
		}
	}
	return false
}
