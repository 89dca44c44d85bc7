package rollup

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// someDay is the first window of 2026-01-01.
const someDay = topology.Window(1767225600 / topology.WindowSeconds)

func spanIn(t *rapid.T, length int) topology.Range {
	from := someDay + topology.Window(rapid.IntRange(0, length).Draw(t, "from"))
	return topology.Range{From: from, To: from + topology.Window(rapid.IntRange(0, length).Draw(t, "length"))}
}

func TestRunsAreSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var runs [2]Runs
		sets := [2]map[topology.Window]bool{{}, {}}
		for i := range rapid.IntRange(0, 12).Draw(t, "spans") {
			span := spanIn(t, 20)
			span.To = min(span.To, span.From+4)
			runs[i%2] = runs[i%2].With(span)
			for w := range span.Windows() {
				sets[i%2][w] = true
			}
		}
		part := spanIn(t, 20)
		for w := someDay; w < someDay+50; w++ {
			require.Equal(t, sets[0][w] || sets[1][w], runs[0].Union(runs[1]).Has(w))
			require.Equal(t, sets[0][w] && !sets[1][w], runs[0].Without(runs[1]).Has(w))
			require.Equal(t, sets[0][w] && part.Contains(w), runs[0].Within(part).Has(w))
		}
		require.Len(t, sets[0], DecodeRuns(runs[0].Encode()).Len())
	})
}

func TestAFewPiecesCoverEachWindowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := spanIn(t, 200*windowsPerDay)
		pieces := Cover(span, topology.Range{To: topology.LastWindow}, nil)
		covered := Runs{}
		windows := 0
		for _, piece := range pieces {
			require.True(t, piece.Range().Covers(piece.Part))
			require.Equal(t, piece.Part, piece.Level.Widen(piece.Part))
			covered = covered.With(piece.Part)
			windows += int(piece.Part.To - piece.Part.From)
		}
		require.Equal(t, Runs{}.With(span), covered)
		require.Equal(t, covered.Len(), windows)
		require.LessOrEqual(t, len(pieces), 48)
	})
}

func someSums(t *rapid.T) *messages.Sums {
	sums := &messages.Sums{Round: 7, Holdings: []uint64{1, 2}}
	if rapid.Bool().Draw(t, "format 1") {
		sums.Format1Observations = []*messages.Observation{{Observer: 1}}
	} else {
		aggregate.AppendObservation(sums, &aggregate.Observation{Vantage: topology.AtRouter, Observer: 1}, []uint32{3, 4})
	}
	sums.Endpoints = rapid.SliceOfNDistinct(rapid.StringMatching(`A(svc-|é|è)[0-9é]{0,3}`), 1, 9, rapid.ID).Draw(t, "endpoints")
	endpoint := rapid.Uint32Range(0, uint32(len(sums.Endpoints)-1))
	for range rapid.IntRange(0, 30).Draw(t, "rows") {
		sums.Callers = append(sums.Callers, endpoint.Draw(t, "caller"))
		sums.Callees = append(sums.Callees, endpoint.Draw(t, "callee"))
		sums.Observation = append(sums.Observation, rapid.Uint32Range(0, 1).Draw(t, "observation"))
		sums.Traits = append(sums.Traits, rapid.Uint32().Draw(t, "traits"))
		sums.OtherPorts = append(sums.OtherPorts, rapid.Uint64().Draw(t, "ports"))
		sums.Counts = append(sums.Counts, rapid.SliceOfN(rapid.Uint64(), topology.CountsEach, topology.CountsEach).Draw(t, "counts")...)
	}
	return sums
}

func contentOf(sums *messages.Sums) []string {
	content := []string{fmt.Sprint(sums.Round, sums.Holdings, sums.ObservationWords, sums.Samples)}
	for i := range sums.Callers {
		content = append(content, fmt.Sprint(
			sums.Endpoints[sums.Callers[i]], " ", sums.Endpoints[sums.Callees[i]], sums.Observation[i], sums.Traits[i], sums.OtherPorts[i], topology.EndsAt(sums.Counts, i)))
	}
	return content
}

func TestPackedTotalsKeepEveryRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sums := someSums(t)
		encoded, err := sums.MarshalVT()
		require.NoError(t, err)
		sums, err = aggregate.DecodeSums(encoded)
		require.NoError(t, err)
		packed, err := PackTotals(encoded)
		require.NoError(t, err)
		encoded, err = UnpackTotals(packed)
		require.NoError(t, err)
		back, err := aggregate.DecodeSums(encoded)
		require.NoError(t, err)
		require.ElementsMatch(t, contentOf(sums), contentOf(back))
	})
}

func someBlocks(t testing.TB) Blocks {
	flows := []topology.Flow{{Link: topology.Link{Caller: "Aweb", Callee: "Adb", Port: 5432, Via: "lb"}, Ends: topology.Ends{{Bytes: 9, Packets: 1}}}}
	var uncompacted []Sheet
	for _, sides := range topology.ByNode(flows) {
		encoded, err := encodeSides(sides)
		require.NoError(t, err)
		uncompacted = append(uncompacted, Sheet{Place{someDay + topology.Window(len(uncompacted)), "w0"}, encoded})
	}
	blocks, err := Fold(calls.Network, nil, uncompacted)
	require.NoError(t, err)
	again, err := Fold(calls.Network, blocks, uncompacted)
	require.NoError(t, err)
	require.Equal(t, blocks, again, "folding again changes nothing")
	return blocks
}

// A damaged value is an error, never a crash.
func FuzzStoredBlocks(f *testing.F) {
	for _, block := range slices.Collect(maps.Values(someBlocks(f))) {
		f.Add(block)
	}
	totals, err := PackTotals(nil)
	require.NoError(f, err)
	f.Add(totals)
	f.Fuzz(func(t *testing.T, stored []byte) {
		_, errTotals := UnpackTotals(stored)
		_, errFlows := SheetsIn(calls.Network, stored, topology.Range{To: topology.LastWindow})
		_, errCalls := SheetsIn(calls.IPC, stored, topology.Range{To: topology.LastWindow})
		for _, err := range []error{errTotals, errFlows, errCalls} {
			if err != nil {
				require.ErrorIs(t, err, ErrDamaged)
			}
		}
	})
}
