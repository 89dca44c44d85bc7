package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/servicemap"
)

func TestARangeWithNoDataSaysWhereThereIsSome(t *testing.T) {
	s := serve(t, "address,service\n10.0.0.1,web\n10.0.0.2,pay\n", api.Limits{})
	assert.Empty(t, get[servicemap.Map](s, "/v1/graph").Notes)
	s.ingest("files", call(-10*daily, web, "10.0.0.2", 1))
	note := []string{"This range has no data. There is some from 2025-12-22T10:00:00Z to 2025-12-22T10:05:00Z."}
	assert.Equal(t, note, get[servicemap.Map](s, "/v1/graph").Notes)
	assert.Equal(t, note, get[servicemap.BlastRadius](s, "/v1/services/pay/blast-radius?from=-7d").Notes)
	assert.Empty(t, get[servicemap.Map](s, "/v1/graph?from=-11d").Notes)
}
