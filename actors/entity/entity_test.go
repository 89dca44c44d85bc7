package entity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

const (
	web, job, api, db = "10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"
	balancer          = "10.0.1.1"
	inventory         = "address,service,kind\n" +
		web + ",web,service\n" + job + ",job,service\n" + api + ",api,service\n" + db + ",db,service\n" +
		balancer + ",balancer,load_balancer\n"
)

var call = actortest.Call

func TestAnActiveEntityAnswersNewSheetsWithoutTheStore(t *testing.T) {
	store := sinktest.Wrap(memory.New())
	m := actortest.Start(t, store, inventory)
	// The first write to a partition drops its entities.
	m.Show(call(web, api))
	require.Equal(t, map[string]uint64{"api": 100}, m.Counted("web"))
	m.Show(call(web, api), call(web, db))
	defer store.Stall()()
	assert.Equal(t, map[string]uint64{"api": 200, "db": 100}, m.Counted("web"))
}

func TestWritesActivateNoEntity(t *testing.T) {
	m := actortest.Start(t, memory.New(), "")
	m.Show(call(web, api))
	m.Show(call(web, api))
	assert.False(t, m.Env.Member.Active(entity.Name, web))
	assert.Equal(t, map[string]uint64{api: 200}, m.Counted(web))
}

func TestAHubCountsSomeCalleesAsItDoesAll(t *testing.T) {
	const callees = 5000
	m := actortest.Start(t, memory.New(), inventory)
	records := []string{call(web, api), call(web, balancer), call(balancer, api), call(balancer, db)}
	for n := range callees {
		records = append(records, call(web, actortest.Address(n)))
	}
	m.Show(records...)
	narrow := map[string]uint64{}
	for _, callee := range []string{"api", "db", actortest.Address(4321)} {
		counted := m.Counted("web", callee)
		assert.Less(t, len(counted), callees*2/3)
		narrow[callee] = counted[callee]
	}
	all := m.Counted("web")
	assert.Len(t, all, callees+2)
	assert.Subset(t, all, narrow)
	assert.EqualValues(t, 150, all["api"])
}
