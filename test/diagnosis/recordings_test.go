package diagnosis_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

type stretch struct {
	Start, End time.Time
	Pieces     [][2]time.Time
}

// middle has half of the recorded time on either side.
func (s stretch) middle() time.Time {
	var left time.Duration
	for _, piece := range s.Pieces {
		left += piece[1].Sub(piece[0]) / 2
	}
	for _, piece := range s.Pieces {
		if left <= piece[1].Sub(piece[0]) {
			return piece[0].Add(left)
		}
		left -= piece[1].Sub(piece[0])
	}
	return s.End
}

func diagnose(t *testing.T, args ...string) (found servicemap.Diagnosis) {
	result := harness.Run(t, append([]string{"diagnose", "--format=json"}, args...)...)
	require.Zero(t, result.Status, result.Stderr)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &found))
	return found
}

func compare(t *testing.T, folder string, normal, examined stretch) servicemap.Diagnosis {
	return diagnose(t,
		"--input", filepath.Join(folder, "before.otlp.jsonl.gz"), "--input", filepath.Join(folder, "during.otlp.jsonl.gz"),
		"--before-from", normal.Start.Format(time.RFC3339), "--before-to", normal.End.Format(time.RFC3339),
		"--from", examined.Start.Format(time.RFC3339), "--to", examined.End.Format(time.RFC3339))
}

func TestRecordingsOfRealFaults(t *testing.T) {
	truths, err := filepath.Glob(harness.Sample(t, "../incidents/*/truth.json"))
	require.NoError(t, err)
	if len(truths) == 0 {
		t.Skip("no recordings")
	}
	var first, amongThree, incidents, falseAlarms int
	for _, path := range truths {
		var truth struct {
			Cause          string
			Before, During stretch
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &truth))
		found := compare(t, filepath.Dir(path), truth.Before, truth.During)
		place := slices.IndexFunc(append(found.Causes, found.Suspects...), func(cause servicemap.Cause) bool { return cause.ID == truth.Cause })
		if place == 0 {
			first++
		}
		if 0 <= place && place < 3 {
			amongThree++
		}
		if found.State == servicemap.Incident {
			incidents++
		}
		middle := truth.Before.middle()
		calm := compare(t, filepath.Dir(path), stretch{Start: truth.Before.Start, End: middle}, stretch{Start: middle, End: truth.Before.End})
		require.NotEqual(t, servicemap.Unknown, calm.State, path)
		if calm.State == servicemap.Incident {
			falseAlarms++
		}
	}
	t.Logf("of %d: first %d, among three %d, called an incident %d, false alarms %d", len(truths), first, amongThree, incidents, falseAlarms)
	assert.GreaterOrEqual(t, 100*first, 90*len(truths))
	assert.GreaterOrEqual(t, 100*amongThree, 95*len(truths))
	assert.LessOrEqual(t, 100*falseAlarms, 5*len(truths))
}
