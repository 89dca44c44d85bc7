package cluster

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/svcmap/svcmap/test/testenv"
)

const (
	// endlessTTL keeps a slow machine from changing the membership.
	endlessTTL = time.Hour
	// briefTTL is for the members that a test waits out. It must allow for them to lapse by accident too.
	briefTTL = 2 * time.Second
)

func join(tb testing.TB, network NetworkConfig, kinds ...Kind) *Member {
	tb.Helper()
	network.TTL = cmp.Or(network.TTL, endlessTTL)
	return start(tb, Config{Network: &network}, kinds...)
}

func startCluster(tb testing.TB, consul *testenv.Consul, size int, kinds ...Kind) []*Member {
	tb.Helper()
	members := make([]*Member, size)
	for i := range members {
		members[i] = join(tb, NetworkConfig{Consul: consul.Address}, kinds...)
	}
	converge(tb, size, members...)
	return members
}

// converge waits until the members share one view of this size, and returns it.
func converge(tb testing.TB, size int, members ...*Member) (first View) {
	tb.Helper()
	eventually(tb, func() bool {
		first = members[0].View()
		return len(first.Members) == size &&
			!slices.ContainsFunc(members, func(m *Member) bool { return m.View().ID != first.ID })
	})
	return first
}

// countOn is count for an actor on a member that may lapse at any time. A try that fails drops the activation.
func countOn(t *testing.T, asker *Member, address, word string) (seen int64) {
	t.Helper()
	calls := []Call{{Identity: "counted", Message: wrapperspb.String(word)}}
	eventually(t, func() bool {
		result := asker.routeTo(t.Context(), address, testKind, calls, 0)[0]
		reply, err := Reply[*wrapperspb.Int64Value](result.Reply, result.Err)
		seen = reply.GetValue()
		return err == nil
	})
	return seen
}

func identityWhere(wanted func(identity string) bool) string {
	for i := 0; ; i++ {
		if identity := strconv.Itoa(i); wanted(identity) {
			return identity
		}
	}
}

func ownedBy(m *Member) string {
	return identityWhere(func(identity string) bool { return m.Owns(testKind, identity) })
}

func freeAddress(tb testing.TB) string {
	tb.Helper()
	return fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(tb))
}

// relay forwards TCP on loopback. While it is frozen, bytes wait, as they do in a partition.
type relay struct {
	address string
	frozen  sync.RWMutex
	conns   sync.Map
}

func startRelay(t *testing.T, target string) *relay {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &relay{address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		r.reset()
	})
	go func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			to, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", target)
			if err != nil {
				_ = from.Close()
				continue
			}
			r.conns.Store(from, nil)
			go r.forward(from, to)
			go r.forward(to, from)
		}
	}()
	return r
}

func (r *relay) forward(from, to net.Conn) {
	_, _ = io.Copy(gatedWriter{to, &r.frozen}, from)
	_ = to.Close()
}

func (r *relay) reset() {
	for conn := range r.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(data []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.to.Write(data)
}

// skipUnderRace is for tests that listen. Each start of Proto.Actor's remoting replaces gRPC's global logger, which
// races with the other members in the process.
func skipUnderRace(tb testing.TB) {
	tb.Helper()
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		tb.Skip("several members in one process race on gRPC's logger")
	}
}
