package traces_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/traces"
)

func (s *shard) sums(wanted func(calls.Key) bool) map[calls.Measure]uint64 {
	sums := map[calls.Measure]uint64{}
	for key, stats := range s.totals().Calls {
		if !wanted(key) {
			continue
		}
		for _, beat := range stats.Pulse.All() {
			for measure, n := range beat.All() {
				sums[measure] += n
			}
		}
	}
	return sums
}

func (s *shard) served(service string) map[calls.Measure]uint64 {
	return s.sums(func(key calls.Key) bool { return key.Side == calls.Served && written(key.Caller.Name()) == service })
}

func (s *shard) called() map[calls.Measure]uint64 {
	return s.sums(func(key calls.Key) bool { return !key.Side.IsRemark() })
}

func lasting(s span, fromMillis, toMillis int) span {
	s.At = time.Duration(fromMillis) * time.Millisecond
	s.Duration = time.Duration(toMillis-fromMillis) * time.Millisecond
	return s
}

func failing(s span) span {
	s.Failed = true
	return s
}

func TestOwnTimeLeavesOutEachMomentOfWaitingOnce(t *testing.T) {
	spans := []span{
		lasting(of("web", traces.Server, 1, 0), 0, 100),
		lasting(of("web", traces.Internal, 2, 1), 5, 95),
		lasting(of("web", traces.Client, 3, 2), 10, 50),
		lasting(of("api", traces.Server, 4, 3), 5000, 5030), // its clock is ahead
		lasting(of("web", traces.Client, 5, 2, "db.system", "redis"), 40, 60),
		lasting(of("web", traces.Client, 6, 1, "db.system", "redis"), 90, 300),
	}
	oneByOne := newShard(t)
	for _, s := range spans {
		oneByOne.add(s)
	}
	for _, s := range []*shard{oneByOne, newShard(t).add(spans...)} {
		assert.EqualValues(t, 40_000, s.served("web")[calls.Measure(calls.Own)])
		assert.EqualValues(t, 30_000, s.served("api")[calls.Measure(calls.Own)])
		assert.EqualValues(t, 10_000, s.called()[calls.Measure(calls.Gap)])
	}
}

func TestErrorsHaveKindsAndARejectionIsNone(t *testing.T) {
	type kinds struct{ errors, refused, timedOut uint64 }
	for _, c := range []struct {
		key, value string
		want       kinds
	}{
		{"http.response.status_code", "404", kinds{}},
		{"http.status_code", "429", kinds{}},
		{"rpc.grpc.status_code", "5", kinds{}},
		{"http.response.status_code", "500", kinds{errors: 1}},
		{"http.response.status_code", "504", kinds{errors: 1, timedOut: 1}},
		{"rpc.grpc.status_code", "14", kinds{errors: 1, refused: 1}},
		{"error.type", "ECONNREFUSED", kinds{errors: 1, refused: 1}},
		{"error", "context deadline exceeded", kinds{errors: 1, timedOut: 1}},
	} {
		edge := newShard(t).add(failing(of("web", traces.Client, 1, 0, "server.address", "api", c.key, c.value))).only()
		assert.Equal(t, c.want, kinds{edge.Errors, edge.Refused, edge.TimedOut}, c.value)
	}
	rejected := newShard(t).add(failing(of("web", traces.Client, 1, 0)), of("api", traces.Server, 2, 1, "http.status_code", "400"))
	assert.Zero(t, rejected.only().Errors)
}

func TestOnlyTheLastTryDecidesWhatBecameOfARequest(t *testing.T) {
	try := func(id uint64, at int) span {
		return lasting(of("web", traces.Client, id, 1, "server.address", "api"), at, at+10)
	}
	entry := lasting(of("web", traces.Server, 1, 0), 0, 100)

	mended := newShard(t).add(entry, failing(try(2, 0)), try(3, 20))
	assert.Equal(t, calls.Failures{}, mended.only().Failures)
	assert.EqualValues(t, 1, mended.called()[calls.Retries])

	fatal := newShard(t).add(failing(try(2, 0)), failing(try(3, 20))).add(failing(entry))
	assert.Equal(t, calls.Failures{Fatal: 1}, fatal.only().Failures)
	assert.EqualValues(t, 1, fatal.served("web")[calls.Inherited])

	sideBySide := newShard(t).add(entry, failing(try(2, 0)), failing(try(3, 2)))
	assert.Equal(t, calls.Failures{Survived: 2}, sideBySide.only().Failures)
	assert.Zero(t, sideBySide.called()[calls.Retries])
}

func TestAJobIsARequestAndConnectingIsNone(t *testing.T) {
	s := newShard(t).add(failing(of("job", traces.Internal, 1, 0)), failing(of("job", traces.Internal, 2, 0, "net.peer.name", "db")))
	assert.EqualValues(t, 1, s.served("job")[calls.Errors])
	assert.Zero(t, s.served("job")[calls.Inherited])
}
