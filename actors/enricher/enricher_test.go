package enricher_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/enricher"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/properties"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/sinktest"
)

func ownedBy(owner string) string { return "address,service,owner\n10.0.0.1,web," + owner + "\n" }

// owners returns the stored history of the owner.
func owners(t *testing.T, env *actors.Env) (all []string) {
	env.Member.Drop(entity.Name)
	reply, err := env.Member.Ask(t.Context(), entity.Name, "web", &messages.GetPropertyHistory{})
	history, err := cluster.Reply[*messages.PropertyHistory](reply, err)
	require.NoError(t, err)
	for _, each := range history.Properties {
		all = append(all, properties.Values(each, "owner")...)
	}
	return all
}

func TestOnlyChangesAreStored(t *testing.T) {
	store := memory.New()
	var m *actortest.Member
	for hour, owner := range []string{"shop", "shop", "payments"} {
		m = actortest.Start(t, store, ownedBy(owner))
		m.Pass(time.Duration(hour) * time.Hour)
		require.NoError(t, enricher.Review(t.Context(), m.Env))
	}
	assert.Equal(t, []string{"shop", "payments"}, owners(t, m.Env))
}

func TestAChangeThatCouldNotBeStoredIsTriedAgain(t *testing.T) {
	store := sinktest.Wrap(memory.New())
	m := actortest.Start(t, store, ownedBy("shop"))
	store.FailWrites(func(namespace string, _ []sinks.Batch) (fault sinktest.Fault) {
		if namespace == layout.Properties {
			fault = sinktest.FailBefore
		}
		return fault
	})
	require.ErrorIs(t, enricher.Review(t.Context(), m.Env), sinktest.ErrInjected)
	store.FailWrites(nil)
	require.NoError(t, enricher.Review(t.Context(), m.Env))
	assert.Equal(t, []string{"shop"}, owners(t, m.Env))
}
