package topology

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func logged(caller, callee Endpoint, atCaller, atCallee uint64) Flow {
	return Flow{Link: Link{Caller: caller, Callee: callee, Port: 443}, Ends: Ends{{Bytes: atCaller}, {Bytes: atCallee}}}
}

func TestTrafficWithNoZoneMakesUpForWhatAnEndLacksInTheZones(t *testing.T) {
	between := func(from, to string, atCaller, atCallee uint64) Flow {
		return logged(NewEndpoint(Service, "web", from, ""), NewEndpoint(Service, "db", to, ""), atCaller, atCallee)
	}
	routed := between("", "", 60, 40)
	routed.Vantage = AtRouter
	for name, c := range map[string]struct {
		flows []Flow
		want  []uint64
	}{
		"one connection":        {[]Flow{between("", "", 100, 0), between("a", "b", 0, 100)}, []uint64{0, 100}},
		"among others":          {[]Flow{between("", "", 600, 500), between("a", "b", 30, 130)}, []uint64{500, 130}},
		"both ends under each":  {[]Flow{between("", "", 100, 100), between("a", "b", 50, 50)}, []uint64{100, 50}},
		"the same end":          {[]Flow{between("", "", 100, 0), between("a", "b", 50, 0)}, []uint64{100, 50}},
		"two zones":             {[]Flow{between("a", "b", 100, 0), between("c", "b", 0, 50)}, []uint64{100, 50}},
		"another zone's caller": {[]Flow{between("a", "", 100, 0), between("c", "b", 0, 50)}, []uint64{100, 50}},
		"a router":              {[]Flow{routed, between("a", "b", 70, 70)}, []uint64{30, 70}},
		"spread over zones": {
			[]Flow{between("", "", 100, 0), between("a", "b", 0, 30), between("c", "b", 0, 50)}, []uint64{20, 30, 50},
		},
		"a lack is made up once": {
			[]Flow{between("", "", 100, 0), between("a", "", 100, 0), between("a", "b", 0, 100)}, []uint64{100, 0, 100},
		},
	} {
		for range 2 {
			var got []uint64
			for _, counts := range CountOnce(c.flows) {
				got = append(got, counts.Bytes)
			}
			assert.Equal(t, c.want, got, name)
			slices.Reverse(c.flows)
			slices.Reverse(c.want)
		}
	}
}

func TestACallerThatGetsAKindCountsOnce(t *testing.T) {
	web := NewEndpoint(Service, "web", "", "")
	db := NewEndpoint(Service, "db", "", "")
	flows := []Flow{logged(db, web, 100, 0), logged(db.WithKind(Database), web, 0, 90)}
	assert.Equal(t, []Counts{{Bytes: 100}, {}}, CountOnce(flows))
}
