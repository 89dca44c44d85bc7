package status

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/messages"
)

func reading(address string, cpu float64, read uint64) cluster.MemberResult {
	return cluster.MemberResult{Member: address, Result: cluster.Result{Reply: &messages.MemberStatus{
		CpuSeconds: cpu, Records: 10 * read, CreditLimit: 100, Kinds: []*messages.KindStatus{{Kind: "entity", Activations: 1200, Waiting: 3}},
		Topics: []*messages.TopicStatus{{Region: "eu", Topic: "flows", Connected: true, Partitions: 2, Lag: 7, Messages: read, BadMessages: 1}},
	}}}
}

func TestRatesComeFromTwoReadings(t *testing.T) {
	silent := cluster.MemberResult{Member: "silent", Result: cluster.Result{Err: errors.New("no\x1b[2J answer")}}
	c := summarise(
		[]cluster.MemberResult{reading("a", 10, 100), reading("b", 50, 100), reading("restarted", 90, 900), silent},
		[]cluster.MemberResult{reading("a", 10.75, 130), reading("b", 50.25, 110), reading("restarted", 1, 1), reading("new", 3, 5), silent})

	var shares, rates []float64
	for _, m := range c.Members {
		shares = append(shares, m.LoadShare)
		rates = append(rates, m.RecordsPerSecond)
	}
	assert.Equal(t, []float64{0.75, 0.25, 0, 0, 0}, shares)
	assert.Equal(t, []float64{300, 100, 0, 0, 0}, rates)
	assert.Equal(t, []Topic{{Region: "eu", Topic: "flows", Partitions: 8, Lag: 28, MessagesPerSecond: 40, BadMessages: 4}}, c.Topics)

	var text strings.Builder
	require.NoError(t, c.WriteText(&text))
	assert.Regexp(t, `silent +UNREACHABLE: no\\x1b\[2J answer`, text.String())
	assert.Regexp(t, `entity( +1,200 \(3\)){4}\n`, text.String())
}

func TestDiagnosisNamesTheLastStageInTrouble(t *testing.T) {
	// Each trouble is added to those before it, and explains them.
	troubles := []struct {
		stage string
		add   func(*Cluster)
	}{
		{"none", func(c *Cluster) { c.Topics[0].Lag = 2000 }},
		{"source", func(c *Cluster) { c.Topics[0].Lag = 20_000 }},
		{"store", func(c *Cluster) { c.Topics[0].Paused = 1 }},
		{"brokers", func(c *Cluster) { c.Topics[0].Disconnected = 1 }},
		{"rounds", func(c *Cluster) { c.Members[0].CreditUsed = 100 }},
		{"rounds", func(c *Cluster) {
			c.Members[0].CreditUsed = 0
			c.LagSeconds = 30
		}},
		{"derive", func(c *Cluster) { c.phaseSeconds = map[string]float64{"merge": 0.2, "derive": 0.5, "persist": 0.3} }},
		{"persist", func(c *Cluster) { c.phaseSeconds["persist"] = 0.9 }},
		{"throttle", func(c *Cluster) { c.throttledSeconds = 0.8 }},
		{"store", func(c *Cluster) { c.StoreRefusal = "full" }},
		{"store", func(c *Cluster) { c.StoreError = "refused" }},
		{"member", func(c *Cluster) { c.Members = append(c.Members, Member{Address: "b"}) }},
	}
	c := &Cluster{AsOf: new(time.Now()), Members: []Member{{Reachable: true, CreditLimit: 100}}, Topics: []Topic{{MessagesPerSecond: 1000}}}
	for i, trouble := range troubles {
		trouble.add(c)
		assert.Equal(t, trouble.stage, c.diagnose(true).Stage, "trouble %d", i)
	}
	assert.Equal(t, "consul", c.diagnose(false).Stage)
}

func TestAProducersTextStaysText(t *testing.T) {
	var text strings.Builder
	require.NoError(t, (&BadMessages{[]kafka.BadMessage{{Head: []byte("\x1b]0;x\a\xff\n"), Error: "bad\r\u202e"}}}).WriteText(&text))
	assert.Regexp(t, `^([ -~]+\n){2}$`, text.String())
}
