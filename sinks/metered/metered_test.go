package metered_test

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/metered"
)

func TestConformance(t *testing.T) {
	store, err := metered.New(memory.New(), prometheus.NewRegistry())
	require.NoError(t, err)
	conformance.Run(t, store)
}

func TestCounts(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	store, err := metered.New(memory.New(), registry)
	require.NoError(t, err)
	batch := sinks.Batch{If: conformance.Pairs("k", ""), Puts: conformance.Pairs("k", "value")}
	require.NoError(t, store.Write(t.Context(), "n", batch))
	require.ErrorIs(t, store.Write(t.Context(), "n", batch), sinks.ErrConflict)
	_, err = store.Scan(t.Context(), "n", "", sinks.Range{}, 0)
	require.Error(t, err)

	families, err := registry.Gather()
	require.NoError(t, err)
	var lines []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			line := family.GetName()
			for _, label := range metric.GetLabel() {
				line += " " + label.GetValue()
			}
			lines = append(lines, fmt.Sprint(line, " ", metric.GetCounter().GetValue()+float64(metric.GetHistogram().GetSampleCount())))
		}
	}
	require.Equal(t, []string{
		"svcmap_store_batch_changes n 2",
		"svcmap_store_bytes_total write n 5",
		"svcmap_store_operation_seconds scan n 1",
		"svcmap_store_operation_seconds write n 2",
		"svcmap_store_operations_total scan error n 1",
		"svcmap_store_operations_total write conflict n 1",
		"svcmap_store_operations_total write ok n 1",
	}, lines)
}
