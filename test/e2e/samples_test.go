package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

// sample is what a public flow log must give. The expectations are model-labelled.
type sample struct {
	// inventory holds rows of address, service and kind.
	inventory []string
	fields    string
	read      uint64
	skipped   map[string]uint64
	// denied, if set, is the number of blocked attempts.
	denied uint64
	// edges is the whole map, unless the sample is partial.
	edges   []string
	partial bool
	// timeless samples have no times, so they may be refused for that reason.
	timeless bool
}

func flowSamples() map[string]sample {
	return map[string]sample{
		"v2-both-ends.masked.log": {read: 99, edges: []string{
			"10.0.0.89 -> 10.0.0.236 [9997] 2288", // two connections of 1,144 bytes, each logged twice
			"10.0.0.89 -> 10.0.0.164 [4200] 104007",
			"10.0.0.138 -> 10.0.0.236 [9997] 3725928",
			"10.0.0.138 -> 10.0.0.164 [4200] 161709",
			"10.0.0.138 -> 10.0.0.33 [6379] 3862389",
			"10.0.0.17 -> 10.0.0.89 [9997] 660107",
			"10.0.0.138 -> internet [443] 8553",
			"10.0.0.164 -> internet [443] 7827",
			"10.0.0.236 -> internet [123] 152",
		}},
		"v2-nodata.masked.log": {read: 17, skipped: map[string]uint64{"no_data": 7}, partial: true},
		"v2-s3.log.gz":         {read: 3, edges: []string{"10.26.1.153 -> internet [443] 33940", "10.26.4.139 -> 10.26.0.9 [5007] 112"}},
		"v2.parquet": {
			inventory: []string{"192.0.2.1,client,service", "198.51.100.1,server,service"},
			read:      3, skipped: map[string]uint64{"no_data": 2}, edges: []string{"client -> server [443] 840"},
		},
		"docs-v2-noheader.log": {
			inventory: []string{"2001:db8:1234:a100::/64,client,service", "2001:db8:1234:a102::/64,server,service"},
			read:      7, skipped: map[string]uint64{"no_data": 1, "lost_by_provider": 1},
			edges: []string{"172.31.16.139 -> 172.31.16.21 [22] 4249", "client -> server [22] 8855", "internet -> 172.31.16.139 [] 336"},
		},
		"docs-v3-tcp-flags.log": {read: 8, edges: []string{"internet -> 10.0.0.62 [5001] 23462480"}},
		"docs-v3-nat-gateway.log": {
			inventory: []string{"10.0.0.220,nat,nat_gateway"},
			read:      6, timeless: true, edges: []string{"10.0.1.5 -> internet [] 0 via [nat]"},
		},
		"docs-v3-tgw-eni.log": {read: 4, timeless: true, edges: []string{"10.20.33.164 -> 10.40.2.236 [80] 0"}},
		"docs-v5-direction.log": {
			inventory: []string{"52.95.128.179,s3,external"},
			read:      2, edges: []string{"10.0.0.71 -> s3 [80] 15515"},
		},
		"ecs-fields.log": {
			inventory: []string{"10.0.1.100,client,service", "10.0.2.200,server,service"},
			read:      1, edges: []string{"client -> server [22] 3500"},
		},
		"transit-gateway-v6.log": {read: 1, edges: []string{"10.0.0.1 -> 10.0.1.1 [443] 1000"}},
		"cloudwatch.json":        {read: 2, edges: []string{"172.31.16.139 -> 172.31.16.21 [22] 4249"}},
		"cloudwatch-custom.json": {
			fields: "version interface-id srcaddr dstaddr",
			read:   2, edges: []string{"172.31.16.139 -> 172.31.16.21 [] 0", "172.31.9.69 -> 172.31.9.12 [] 0"},
		},
	}
}

func (s sample) args(t *testing.T, path string) []string {
	args := []string{"map", path, "--format", "json"}
	if s.inventory != nil {
		args = append(args, "--inventory", harness.File(t, "inventory.csv", "address,service,kind\n"+strings.Join(s.inventory, "\n")))
	}
	if s.fields != "" {
		args = append(args, "--fields", s.fields)
	}
	return args
}

// eachSample runs check on every file of a folder of samples, each of which must have an expectation.
func eachSample[Want any](t *testing.T, folder string, wants map[string]Want, check func(t *testing.T, path string, want Want)) {
	files, err := os.ReadDir(harness.Sample(t, folder))
	require.NoError(t, err)
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			t.Parallel()
			want, known := wants[file.Name()]
			require.True(t, known, "this sample has no expectation")
			check(t, harness.Sample(t, folder+"/"+file.Name()), want)
		})
	}
}

func TestFlowLogSamples(t *testing.T) {
	for folder, wants := range map[string]map[string]sample{
		"aws-vpc": flowSamples(), "hubble": hubbleSamples(), "gcp-vpc": gcpSamples(), "azure": azureSamples(),
		"netobserv": netObservSamples(), "goflow2": goflow2Samples(), "zeek": zeekSamples(),
	} {
		t.Run(folder, func(t *testing.T) { eachSample(t, folder, wants, checkFlowSample) })
	}
}

func checkFlowSample(t *testing.T, path string, want sample) {
	result := harness.Run(t, append(want.args(t, path), "--denied")...)
	if want.timeless && result.Status == 1 {
		assert.Regexp(t, `(?i)no.time|\bstart\b`, result.Stderr)
		return
	}
	m := result.Map(t)
	assert.Equal(t, want.read, m.Records.Read)
	accepted := want.read
	for reason, count := range want.skipped {
		assert.Equal(t, count, m.Records.Skipped[reason], reason)
		accepted -= count
	}
	assert.Equal(t, accepted, m.Records.Accepted)
	if want.partial {
		assert.Subset(t, edges(m), want.edges)
	} else {
		assert.ElementsMatch(t, want.edges, edges(m))
	}
	var attempts uint64
	for _, denial := range m.Denied {
		attempts += denial.Attempts
	}
	if want.denied > 0 {
		assert.Equal(t, want.denied, attempts)
	}
}

func TestProbedHostsCallNobody(t *testing.T) {
	for _, e := range mapJSON(t, harness.Sample(t, "aws-vpc/v2-nodata.masked.log")).Edges {
		assert.Equal(t, "internet", e.Source, "calls %s on %v", e.Target, e.Ports)
	}
}

func TestRejectedSampleIsListedAsDenied(t *testing.T) {
	m := mapJSON(t, harness.Sample(t, "aws-vpc/cloudwatch.json"), "--denied")
	assert.Equal(t, []servicemap.Denial{{Source: "172.31.9.69", Target: "172.31.9.12", Ports: []int{3389}, Attempts: 1}}, m.Denied)
}

func TestCustomFieldsWithoutAHeaderAskForTheFields(t *testing.T) {
	result := harness.Run(t, "map", harness.Sample(t, "aws-vpc/cloudwatch-custom.json"))
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "--fields")
}
