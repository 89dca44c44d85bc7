package calls_test

import (
	"maps"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// It finds the counters by reflection, so that one which is added to Stats and not to the lists fails here.
func TestEveryCounterIsStoredMergedRetractedAndShown(t *testing.T) {
	key := calls.Key{Caller: calls.Node(topology.Service, "a"), Callee: calls.Node(topology.Service, "b")}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[calls.Stats]()) {
		if !field.IsExported() || field.Type.Kind() != reflect.Uint64 {
			continue
		}
		of := func(holder any) reflect.Value { return reflect.ValueOf(holder).Elem().FieldByName(field.Name) }
		one := calls.Table{key: {Counts: calls.Counts{Requests: 100}}}
		of(one[key]).SetUint(7)
		sheets := maps.Collect(one.Sheets())
		sum := calls.Table{}
		require.NoError(t, sum.AddBlock(&sheets[key.Caller][topology.Out], false))
		require.NoError(t, sum.AddBlock(&sheets[key.Callee][topology.In], false))
		sum[key].Merge(one[key])
		require.EqualValues(t, 21, of(sum.Read()[0].ShowCounts()).Uint(), field.Name)
		sum.Retract(one)
		require.EqualValues(t, 14, of(sum[key]).Uint(), field.Name)
	}
}
