package calls_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/messages"
)

type timedCall struct {
	slot   calls.Slot
	took   time.Duration
	errors uint64
}

func pulseOf(list ...timedCall) calls.Pulse {
	if len(list) == 0 {
		return nil
	}
	var recorder calls.WindowRecorder
	first := calls.FirstSlot(list[0].slot.Window())
	for _, call := range list {
		sums := recorder.At(int(call.slot - first))
		sums.Time(calls.Total, call.took)
		sums.Add(calls.Requests, 1)
		sums.Add(calls.Errors, call.errors)
	}
	return recorder.Pulse(first)
}

func sumsOf(pulse calls.Pulse) map[calls.Slot]map[calls.Measure]uint64 {
	all := map[calls.Slot]map[calls.Measure]uint64{}
	for slot, beat := range pulse.All() {
		all[slot] = map[calls.Measure]uint64{}
		for measure, n := range beat.All() {
			all[slot][measure] = n
		}
	}
	return all
}

func TestAPulseIsTheSameHoweverItsCallsAreBatched(t *testing.T) {
	some := rapid.SliceOf(rapid.Custom(func(t *rapid.T) timedCall {
		return timedCall{
			slot:   calls.Slot(170_000_000 + rapid.IntRange(0, 5).Draw(t, "slot")),
			took:   time.Duration(rapid.Int64().Draw(t, "took")),
			errors: rapid.Uint64Range(0, 1).Draw(t, "errors"),
		}
	}))
	rapid.Check(t, func(t *rapid.T) {
		first := some.Draw(t, "first")
		second := some.Draw(t, "second")
		whole := pulseOf(append(second, first...)...)
		assert.Equal(t, whole, pulseOf(first...).Plus(pulseOf(second...)))
		early := calls.Slots{To: 170_000_003}
		parts := calls.Pulses{pulseOf(first...).Within(early), pulseOf(first...).Within(calls.Slots{From: early.To, To: 2 * early.To})}
		assert.Equal(t, sumsOf(whole), sumsOf(parts.Plus(calls.Pulses{pulseOf(second...)})[0]))
		assert.Equal(t, pulseOf(first...), whole.Minus(pulseOf(second...)))
		var stats calls.Stats
		stats.AddPulse(whole.Counts())
		assert.EqualValues(t, len(first)+len(second), stats.Requests)
	})
}

func TestABeatHoldsCountsTheTimeAndItsBins(t *testing.T) {
	pulse := pulseOf(timedCall{7, time.Second, 1}, timedCall{7, time.Second, 0})
	sums := sumsOf(pulse)[7]
	assert.Len(t, sums, 4)
	assert.EqualValues(t, 2_000_000, sums[calls.Measure(calls.Total)])
	for measure := range sums {
		if timing, bin, isTiming := measure.Timing(); isTiming && bin >= 0 {
			assert.Equal(t, calls.Total, timing)
			assert.InEpsilon(t, time.Second, calls.MiddleOfSlotBin(bin), 0.25)
		}
	}
	assert.Equal(t, map[calls.Measure]uint64{calls.Requests: 2, calls.Errors: 1}, sumsOf(pulse.Counts())[7])
}

func FuzzPulse(f *testing.F) {
	f.Add([]byte(pulseOf(timedCall{7, time.Second, 1}, timedCall{9, 0, 0})))
	f.Fuzz(func(t *testing.T, stored []byte) {
		pulse := calls.Pulse(stored)
		assert.LessOrEqual(t, len(sumsOf(calls.Pulses{pulse}.Plus(calls.Pulses{pulse})[0])), 2*len(pulse))
		_ = calls.EachPulse(stored, func(_ int, call *messages.Call) { assert.Less(t, len(call.Pulse), len(stored)) }) // most are damaged
		if lean, err := calls.Lean(stored); err == nil {
			assert.LessOrEqual(t, len(lean), len(stored)+1)
		}
		assert.LessOrEqual(t, len(pulse.Counts()), len(pulse))
		assert.LessOrEqual(t, len(sumsOf(pulse.Plus(pulse).Minus(pulse))), len(pulse))
	})
}
