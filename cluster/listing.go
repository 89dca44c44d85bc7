package cluster

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/hashicorp/consul/api"
)

// The keys of a member's metadata in Consul.
const (
	// memberIDKey holds the id of one term of membership.
	memberIDKey = "term"
	// firstReleaseIDKey is where the first release has it. Those members pass over a registration without it, and so
	// never send the messages of their actors to this version's.
	firstReleaseIDKey = "member"
	storeKey          = "store"
	// sinceKey is set only by a member that returns. It holds when it first joined, in Unix milliseconds.
	sinceKey = "since"
	// unreachableKey is set while a member gets no answers from some of those that are listed.
	unreachableKey = "unreachable"
	// cutOffKey is set while a member has given up its work for that reason.
	cutOffKey = "cut-off"
	// agreedPrefix comes before the name of each setting in NetworkConfig.Agreed.
	agreedPrefix = "agreed-"
)

// firstTerm is the since of a member that has not been in the cluster before.
const firstTerm = math.MaxInt64

// listing is what one Consul server says of the members.
type listing struct {
	// entries are in order of seniority.
	entries []entry
	index   uint64
	// leaderless is how long ago that server last heard from a leader.
	leaderless time.Duration
}

// entry is a healthy registration.
type entry struct {
	member *protocluster.Member
	meta   map[string]string
	// store is empty for a member that announces none.
	store string
	since int64
	// unreachable holds the digests of the addresses that the member cannot reach.
	unreachable []string
	cutOff      bool
	// written is Consul's index of the registration.
	written uint64
}

// bySeniority puts those that return first, so that a restart of Consul does not hand the name to a newcomer.
func bySeniority(a, b entry) int {
	return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.written, b.written))
}

// healthyEntries keeps the newest entry for each address: a reused address may still be listed by another agent.
func healthyEntries(services []*api.ServiceEntry) []entry {
	newest := map[string]entry{}
	for _, service := range services {
		e := entryOf(service.Service)
		address := e.member.Address()
		if e.member.GetId() != "" && healthy(service) && e.written >= newest[address].written {
			newest[address] = e
		}
	}
	return slices.SortedFunc(maps.Values(newest), bySeniority)
}

func entryOf(service *api.AgentService) entry {
	since, err := strconv.ParseInt(service.Meta[sinceKey], 10, 64)
	if err != nil {
		since = firstTerm
	}
	member := &protocluster.Member{
		Id:   cmp.Or(service.Meta[memberIDKey], service.Meta[firstReleaseIDKey]),
		Host: bracketed(service.Address),
		Port: int32(service.Port), //nolint:gosec // A port number.
	}
	return entry{
		member: member, meta: service.Meta, store: service.Meta[storeKey], since: since, written: service.ModifyIndex,
		unreachable: strings.Fields(service.Meta[unreachableKey]), cutOff: service.Meta[cutOffKey] != "",
	}
}

// healthy differs from Consul's "passing" filter: a warning about the node, such as a filling disk, evicts nobody.
func healthy(service *api.ServiceEntry) bool {
	return !slices.ContainsFunc(service.Checks, func(check *api.HealthCheck) bool {
		return check.Status == api.HealthCritical
	})
}

func membersOf(entries []entry) (members protocluster.Members) {
	for _, e := range entries {
		members = append(members, e.member)
	}
	return members
}

func entriesWhere(entries []entry, keep func(entry) bool) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !keep(e) })
}
