package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLeaseOutlastsAnElectionButNotAMinority(t *testing.T) {
	const ttl = 30 * time.Second
	for name, c := range map[string]struct {
		leaderless time.Duration
		disputed   bool
		want       error
	}{
		"a leader":                   {},
		"a peer that lags":           {leaderless: time.Second, disputed: true},
		"an election":                {leaderless: electionGrace},
		"evicted by the majority":    {leaderless: ttl + time.Second, disputed: true, want: errOutvoted},
		"longer than any vote takes": {leaderless: electionGrace + time.Second, want: errNoLeader},
	} {
		m := start(t, Config{})
		m.epoch.Load().disputed.Store(c.disputed)
		term := newTerm(newConsulProvider(&registry{ttl: ttl}, m.lookup, m.logger))
		before := term.lease.expires.Load()
		assert.ErrorIs(t, term.extend(clock()+time.Second, c.leaderless), c.want, name)
		assert.Equal(t, c.want == nil, term.lease.expires.Load() > before, name)
	}
}

func TestOnlyAMemberWithAViewDisputesAnother(t *testing.T) {
	m := start(t, Config{}, kindOf(echo))
	request := encodeCalls(testKind, numberedCalls(1))
	request.View = m.View().ID + 1
	assert.True(t, m.answer(t.Context(), request).GetOtherView())
	m.lookup.Shutdown()
	reply := m.answer(t.Context(), request)
	assert.True(t, reply.GetRefused())
	assert.False(t, reply.GetOtherView())
}
