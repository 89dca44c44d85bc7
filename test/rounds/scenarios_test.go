package rounds_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors/window"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/sinks/memory"
)

const header = "interface-id srcaddr dstaddr srcport dstport protocol packets bytes start action pkt-srcaddr pkt-dstaddr\n"

// noon starts a period.
var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type scenario struct {
	name      string
	inventory string
	records   []flow.Record
	edges     []string
	// early is set where the inventory must be there before the records.
	early bool
}

// Each scenario must give its edges when read whole, and when each record has a round of its own, in any order. It must
// also give them when its inventory comes late.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, s := range readScenarios(t, file) {
			t.Run(s.name, func(t *testing.T) {
				require.ElementsMatch(t, s.edges, s.run(t, 1, [][]flow.Record{s.records}), "read whole")
				for seed := range uint64(4) {
					records := slices.Collect(slices.Chunk(s.shuffled(seed), 1))
					require.ElementsMatch(t, s.edges, s.run(t, 1+int(seed), records), "one by one, seed %d", seed)
					if s.inventory != "" && !s.early {
						require.ElementsMatch(t, s.edges, s.runLate(t, seed), "late inventory, seed %d", seed)
					}
				}
			})
		}
	}
}

func (s scenario) shuffled(seed uint64) []flow.Record {
	records := slices.Clone(s.records)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return records
}

// stranger is an inventory that knows none of the addresses of a test.
const stranger = "address,service\n192.168.255.255,stranger\n"

// runLate lets the inventory arrive after all the records or half of them, and to actors that are new or not.
func (s scenario) runLate(t *testing.T, seed uint64) []string {
	m := start(t, memory.New(), []byte(stranger), 1+int(seed), 0)
	records := s.shuffled(seed)
	early := len(records) >> (seed / 2)
	m.settleWith(records[:early]...)
	if seed%2 == 1 {
		m.restart()
	}
	m.edit(s.inventory)
	m.settleWith(records[early:]...)
	return m.lines()
}

func (s scenario) run(t *testing.T, shards int, batches [][]flow.Record) []string {
	m := start(t, memory.New(), []byte(s.inventory), shards, 0)
	for _, batch := range batches {
		m.settleWith(batch...)
		if shards%2 == 0 {
			m.Source.Forget()
		}
		if shards == 3 {
			m.Env.Member.Drop(window.Name)
		}
	}
	return m.lines()
}

// lines gives the edges as scenarios do.
func (m *member) lines() (lines []string) {
	for _, edge := range m.graph(topology.Resolved).Edges {
		line := fmt.Sprint(edge.Source, " > ", edge.Target, " ", edge.Ports, " ", edge.Network.Bytes)
		if len(edge.Via) > 0 {
			line += " via " + strings.Join(edge.Via, " ")
		}
		if edge.Inferred {
			line += fmt.Sprint(" inferred ", edge.Confidence)
		}
		lines = append(lines, line)
	}
	for _, edge := range m.graph(topology.Denials).Edges {
		lines = append(lines, fmt.Sprint(edge.Source, " > ", edge.Target, " ", edge.Ports, " denied ", edge.Network.Packets))
	}
	return lines
}

// readScenarios reads the format that testdata/README.md describes.
func readScenarios(t *testing.T, file string) []scenario {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var scenarios []scenario
	for line := range strings.Lines(string(text)) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if word == "#" {
			scenarios = append(scenarios, scenario{name: rest})
		}
		switch s := &scenarios[len(scenarios)-1]; word {
		case "host":
			if s.inventory == "" {
				s.inventory = "address,service,kind,routes,ports,from,until\n"
			}
			s.inventory += rest + strings.Repeat(",", 6-strings.Count(rest, ",")) + "\n"
		case "call":
			s.records = append(s.records, records(t, strings.Fields(rest))...)
		case "early":
			s.early = true
		case "edge":
			s.edges = append(s.edges, rest)
		default:
			require.Contains(t, []string{"#", ""}, word)
		}
	}
	return scenarios
}

func records(t *testing.T, fields []string) []flow.Record {
	offset, err := time.ParseDuration(fields[1])
	require.NoError(t, err)
	ends := [2]netip.AddrPort{netip.MustParseAddrPort(fields[2]), netip.MustParseAddrPort(fields[3])}
	logged := [2]string{ends[0].Addr().String(), ends[1].Addr().String()}
	protocol := 6
	action := "ACCEPT"
	var names [2]string
	var network string
	for _, option := range fields[6:] {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "protocol":
			protocol, err = strconv.Atoi(value)
			require.NoError(t, err)
		case "names":
			names[0], names[1], _ = strings.Cut(value, ",")
		case "network":
			network = value
		case "rejected":
			action = "REJECT"
		default:
			logged[slices.Index([]string{"caller", "callee"}, name)] = value
		}
	}
	var all []flow.Record
	for observer := range strings.SplitSeq(fields[0], ",") {
		for from, bytes := range fields[4:6] {
			to := 1 - from
			if bytes != "-" {
				record := decode(t, header+fmt.Sprintln("eni-"+observer, logged[from], logged[to], ends[from].Port(), ends[to].Port(),
					protocol, 1, bytes, noon.Add(offset).Unix(), action, ends[from].Addr(), ends[to].Addr()))[0]
				if labels := (flow.Labels{SrcName: names[from], DstName: names[to], SrcNetwork: network, DstNetwork: network}); labels != (flow.Labels{}) {
					record.Labels = &labels
				}
				all = append(all, record)
			}
		}
	}
	return all
}
