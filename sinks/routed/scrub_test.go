package routed

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// asInFormat1 puts a password beside each URL in every copy of the mapping.
func (w *world) asInFormat1() {
	for _, engine := range w.engines {
		var mapping Mapping
		stored, err := readRecord(w.Context(), engine, mappingKey, &mapping)
		require.NoError(w, err)
		for name, at := range mapping.Engines {
			if len(at.URLs) > 0 {
				mapping.Engines[name] = Location{Label: at.Label, URLs: []string{at.URLs[0], "hunter2"}}
			}
		}
		if stored != nil {
			_, err = swapRecord(w.Context(), engine, mappingKey, stored, mapping)
			require.NoError(w, err)
		}
	}
}

func (w *world) mappings() string {
	var all []json.RawMessage
	for _, engine := range w.engines {
		stored, err := readRecord(w.Context(), engine, mappingKey, nil)
		require.NoError(w, err)
		all = append(all, stored)
	}
	text, err := json.Marshal(all)
	require.NoError(w, err)
	return string(text)
}

func TestAStoredPasswordGoesInEveryPhase(t *testing.T) {
	for _, phase := range []Phase{Announced, Copying, Comparing, Ready, Switching, Holding, Promoted, Retiring, ""} {
		t.Run(string(cmp.Or(phase, "retired")), func(t *testing.T) {
			scenario(t, func(w *world, m *member) {
				w.begin(m)
				if phase == Promoted || phase == Retiring || phase == "" {
					w.step(m, m.router.Promote, Promoted)
				}
				if phase == "" {
					w.step(m, m.router.Retire, "")
				}
				m.stop()
				if phase != "" {
					enter := func(m *Mapping) { m.enter(phase) }
					require.NoError(w, m.router.change(w.Context(), m.router.route.Load(), enter))
				}
				w.asInFormat1()
				require.Contains(w, w.mappings(), "hunter2")

				m = w.tend(w.sleeper("a"))
				require.NotContains(w, w.mappings(), "hunter2")
				w.finish(m, phase)
				require.Equal(w, "old", w.get(w.sleeper("b"), "x", "k"))
				require.NotContains(w, w.mappings(), "hunter2")
			})
		})
	}
}

// finish takes a migration from a phase to its retirement.
func (w *world) finish(m *member, from Phase) {
	switch from {
	case Announced, Copying, Comparing, Ready:
		w.await(m, Ready)
		w.step(m, m.router.Promote, Promoted)
		fallthrough
	case Switching, Holding, Promoted:
		w.await(m, Promoted)
		require.NoError(w, m.router.Retire(w.Context()))
	}
	w.await(m, "")
}
