package driver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

func surveyOf(ledgers map[layout.Lane]*messages.LaneLedger) *inbox.Survey {
	survey := &inbox.Survey{Lanes: map[layout.Lane]*inbox.LaneState{}}
	for each, ledger := range ledgers {
		survey.Lanes[each] = &inbox.LaneState{Ledger: ledger}
	}
	return survey
}

var flows, traces = layout.LaneOf(layout.Stage(calls.Network), 0), layout.LaneOf(layout.Stage(calls.Trace), 0)

func TestAsOfIsWhatTwoSurveysAgreeOnAndNeverFalls(t *testing.T) {
	var taken surveys
	var report actors.Report
	asOf := func(now, oldest int64) int64 {
		survey := surveyOf(map[layout.Lane]*messages.LaneLedger{flows: {OldestCause: oldest}, traces: {}})
		taken.report(&report, survey, time.UnixMilli(now))
		return report.AsOf
	}
	assert.EqualValues(t, 0, asOf(1000, 0))
	assert.EqualValues(t, 1000, asOf(2000, 0))
	assert.EqualValues(t, 1499, asOf(3000, 1500), "the last survey missed that work")
	assert.EqualValues(t, 1499, asOf(4000, 700))
	assert.EqualValues(t, 1499, asOf(5000, 0))
	assert.EqualValues(t, 5000, asOf(6000, 0))
}

func TestOnlyALaneThatFailsIsReportedAsHeldUp(t *testing.T) {
	waiting := rollup.Runs{{From: 10, To: 12}}
	var report actors.Report
	new(surveys).report(&report, surveyOf(map[layout.Lane]*messages.LaneLedger{
		flows:  {Waiting: waiting.Encode(), Failure: "no room"},
		traces: {Waiting: waiting.Encode()},
	}), time.Now())
	assert.Equal(t, 4, report.WaitingWindows)
	assert.Equal(t, []actors.HoldUp{{Lane: flows, Windows: waiting, Why: "no room"}}, report.HeldUp)
}

func TestMembersWithTheSameCostStartTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		one := stagePace{
			cost:    time.Duration(rapid.Int64Range(0, int64(time.Minute)).Draw(t, "cost")),
			started: time.Unix(0, rapid.Int64Range(0, 1<<62).Draw(t, "start")),
		}
		wait := one.next(layout.Intermediaries).Sub(one.started)
		require.Positive(t, wait)
		require.LessOrEqual(t, wait, longestInterval)
		later := stagePace{cost: one.cost, started: one.started.Add(wait / 2)}
		require.Equal(t, one.next(layout.Intermediaries), later.next(layout.Intermediaries))
	})
}

func TestOnlyCostlyRoundsOfCallsWaitLonger(t *testing.T) {
	spans := layout.Stage(calls.Trace)
	assert.Equal(t, longestInterval, (&stagePace{cost: 200 * time.Millisecond}).interval(spans))
	assert.Equal(t, 6*time.Second, (&stagePace{cost: time.Minute}).interval(spans))
	assert.Equal(t, longestInterval, (&stagePace{cost: time.Minute}).interval(layout.Stage(calls.Network)))
}
