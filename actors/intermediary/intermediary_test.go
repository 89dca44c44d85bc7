package intermediary_test

import (
	"slices"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/intermediary"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/sinks/memory"
)

const (
	web, job, api, db = "10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"
	outer, inner      = "10.0.1.1", "10.0.1.2"
	inventory         = "address,service,kind\n" +
		web + ",web,service\n" + job + ",job,service\n" + api + ",api,service\n" + db + ",db,service\n" +
		outer + ",outer,load_balancer\n" + inner + ",inner,load_balancer\n"
)

var call = actortest.Call

func TestAJoinFollowsNewCountsAndNewHops(t *testing.T) {
	store := &actortest.Watched{Store: memory.New()}
	m := actortest.Start(t, store, inventory)
	m.Show(call(web, outer))
	assert.Equal(t, map[string]uint64{"outer": 100}, m.Counted("web"), "the other half is missing")
	m.Show(call(outer, api))
	assert.Equal(t, map[string]uint64{"api": 100}, m.Counted("web"))

	store.Take()
	m.Show(call(web, outer))
	assert.Equal(t, map[string]uint64{"api": 200}, m.Counted("web"))
	assert.NotContains(t, store.Take(), "api")
	m.Show(call(job, outer))
	assert.Equal(t, map[string]uint64{"api": 100}, m.Counted("job"))
}

func TestNewCountsResolveOnlyTheWindowsThatRestOnThem(t *testing.T) {
	m := actortest.Start(t, memory.New(), inventory)
	m.Pass(time.Hour)
	halves := func(w topology.Window) []string {
		return []string{
			actortest.CallIn(w, web, outer),
			actortest.CallIn(w, outer, api, `"seen_at":"dst"`),
		}
	}
	m.Show(slices.Concat(halves(actortest.Window-1), halves(actortest.Window), halves(actortest.Window+1))...)
	resolved := func() float64 {
		var metric dto.Metric
		require.NoError(t, m.Env.Metrics.Rows.WithLabelValues(intermediary.Name).Write(&metric))
		return metric.GetCounter().GetValue()
	}
	before := resolved()
	m.Show(halves(actortest.Window)...)
	assert.InDelta(t, 1, resolved()-before, 0)
	assert.Equal(t, map[string]uint64{"api": 200}, m.Counted("web"))
}

func TestAWindowFollowsTheCountsOfANeighbourThatHasItsOtherHalves(t *testing.T) {
	m := actortest.Start(t, memory.New(), inventory)
	m.Pass(time.Hour)
	later := func(backend string) string { return actortest.CallIn(actortest.Window+1, outer, backend) }
	m.Show(call(web, outer), later(api), later(db))
	require.Equal(t, map[string]uint64{"api": 50, "db": 50}, m.Counted("web"))
	m.Show(later(db), later(db))
	assert.Equal(t, map[string]uint64{"api": 25, "db": 75}, m.Counted("web"))
}

func TestOneThatWasAloneJoinsAGroup(t *testing.T) {
	m := actortest.Start(t, memory.New(), inventory)
	m.Show(call(inner, db))
	m.Show(call(web, outer))
	require.Equal(t, map[string]uint64{"db": 100}, m.Counted("inner"), "no caller explains the hop")
	m.Show(call(outer, inner))
	assert.Equal(t, map[string]uint64{"db": 100}, m.Counted("web"))
	assert.Empty(t, m.Counted("inner"))
}

func TestAForgottenIntermediaryTakesBackWhatItSent(t *testing.T) {
	m := actortest.Start(t, memory.New(), inventory)
	m.Show(call(outer, api))
	require.NotEmpty(t, m.Counted("outer"))
	m.Env.Member.Drop(intermediary.Name)
	m.Show(call(web, outer))
	assert.Empty(t, m.Counted("outer"))
}

func TestALoopEnds(t *testing.T) {
	m := actortest.Start(t, memory.New(), inventory)
	m.Show(call(web, outer), call(outer, inner), call(inner, outer), call(inner, db))
	assert.Equal(t, map[string]uint64{"db": 100}, m.Counted("web"))
}
