package window_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/window"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

const (
	inventory = "address,service\n10.0.0.1,web\n10.0.0.2,api\n10.0.0.3,db\n"
	web       = "10.0.0.1"
	api       = "10.0.0.2"
	db        = "10.0.0.3"
)

var call = actortest.Call

func start(t *testing.T) (*actortest.Member, *actortest.Watched) {
	store := &actortest.Watched{Store: memory.New()}
	return actortest.Start(t, store, inventory), store
}

func TestOnlySheetsThatChangedAreWritten(t *testing.T) {
	m, store := start(t)
	m.Show(call(web, api), call(api, db))
	assert.ElementsMatch(t, []string{"web", "api", "db"}, store.Take())
	m.Show(call(web, api))
	assert.Equal(t, []string{"web"}, store.Take(), "a callee keeps no counts")
	m.Show(call(web, db))
	assert.ElementsMatch(t, []string{"web", "db"}, store.Take())
	assert.Equal(t, map[string]uint64{"api": 200, "db": 100}, m.Counted("web"))
}

func TestOneMoreLinkRewritesOneStripOfAHub(t *testing.T) {
	const callees = 5000
	m, store := start(t)
	var sweep []string
	for n := range callees {
		sweep = append(sweep, call(web, actortest.Address(n)))
	}
	m.Show(sweep[:callees/2]...)
	m.Show(sweep[callees/2:]...)
	store.Take()
	m.Show(call(web, db))
	assert.ElementsMatch(t, []string{"web", "db"}, store.Take())

	counted := m.Counted("web")
	assert.Len(t, counted, callees+1)
	assert.Equal(t, []uint64{100}, slices.Compact(slices.Collect(maps.Values(counted))))
	origins, err := m.Env.Blocks.Uncompacted(t.Context(), calls.Network, "web", actortest.Window.Near())
	require.NoError(t, err)
	assert.Len(t, origins, 4)
}

func TestAWindowThatWasForgottenTakesBackARenamedSheet(t *testing.T) {
	const unnamed = "10.0.0.9"
	m, _ := start(t)
	m.Show(call(unnamed, db))
	require.Equal(t, map[string]uint64{"db": 100}, m.Counted(unnamed))
	m.Env.Member.Drop(window.Name)
	m.Show(call(unnamed, api, `"src_name":"job"`))
	assert.Empty(t, m.Counted(unnamed))
	assert.Equal(t, map[string]uint64{"db": 100, "api": 100}, m.Counted("job"))
}

func TestAMergeWhoseAnswerWasLostIsTakenBack(t *testing.T) {
	store := sinktest.Wrap(memory.New())
	m := actortest.Start(t, store, inventory)
	m.Accept(call(web, api))
	lost := 0
	store.FailWrites(func(namespace string, _ []sinks.Batch) sinktest.Fault {
		if namespace != layout.Windows || lost == 2 { // a commit is tried twice
			return sinktest.None
		}
		lost++
		return sinktest.FailAfter
	})
	_, err := actortest.Advance(t.Context(), m.Env, layout.Stage(calls.Network), nil)
	require.ErrorIs(t, err, sinktest.ErrInjected)
	require.NoError(t, m.Settle(t.Context()))
	assert.Equal(t, map[string]uint64{"api": 100}, m.Counted("web"))
}

func TestALongLogIsFolded(t *testing.T) {
	const rounds, records = 100, 200
	m, _ := start(t)
	var segment []string
	for n := range records {
		segment = append(segment, call(web, actortest.Address(n)))
	}
	for range rounds {
		m.Show(segment...)
	}
	stored, err := m.Env.Blocks.Unpacked(t.Context(), &messages.WindowShard{Window: uint32(actortest.Window)}, 1<<63)
	require.NoError(t, err)
	assert.Less(t, len(stored.Keys), rounds/2)
	m.Env.Member.Drop(window.Name)
	m.Show(segment[0])
	assert.EqualValues(t, 100*(rounds+1), m.Counted("web")[actortest.Address(0)])
}
