package e2e_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
)

// otherFormats are those that the tests of fleets leave out.
func otherFormats() []simulator.Format { return simulator.Formats()[len(formats()):] }

func smallFleet(seed uint64, mix simulator.Mix) simulator.Config {
	config := simulator.Standard()
	config.Seed = seed
	config.Services = 50
	config.AddressesPerService = 3
	config.Edges = 120
	config.Connections = 1500
	config.Mix = mix
	return config
}

func exported(t *testing.T, log *simulator.Log, format simulator.Format, seed uint64) []byte {
	return harness.Bytes(t, func(w io.Writer) error { return log.Export(w, format, seed) })
}

func TestEveryFormatGivesTheTrueEdges(t *testing.T) {
	for _, format := range otherFormats() {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			mix := simulator.Everything()
			mix.WideJoin = false
			if format == simulator.Zeek || format == simulator.ZeekJSON {
				mix.NAT = 0 // a sensor has no record of the gateway's own for the inner leg
			}
			for seed := range *fleets / 4 {
				log, inventory := generate(t, smallFleet(seed, mix))
				m := mapJSON(t, harness.File(t, "flows", exported(t, log, format, seed)), "--inventory", inventory, "--denied")
				truth := log.TruthAs(format)
				assert.NoError(t, truth.Check(m), "seed %d", seed)
				assert.Equal(t, truth.Records, m.Records.Accepted, "seed %d", seed)
			}
		})
	}
}

func TestCarriedNamesNeedNoInventory(t *testing.T) {
	for _, format := range []simulator.Format{simulator.Hubble, simulator.GCP, simulator.NetObserv} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			log, _ := generate(t, smallFleet(1, simulator.Mix{HighPort: 0.15, OneEnd: 0.3, Lagged: 0.3, IPv6: 0.1}))
			m := mapJSON(t, harness.File(t, "flows", exported(t, log, format, 1)))
			for i, e := range m.Edges {
				m.Edges[i].Source = strings.TrimPrefix(e.Source, simulator.Namespace+"/")
				m.Edges[i].Target = strings.TrimPrefix(e.Target, simulator.Namespace+"/")
			}
			assert.NoError(t, log.TruthAs(format).Check(m))
		})
	}
}
