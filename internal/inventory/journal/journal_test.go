package journal_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/inventory/journal"
	"github.com/svcmap/svcmap/internal/inventory/kube"
	"github.com/svcmap/svcmap/internal/inventory/streams"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

const epoch = 1_700_000_000

// world is a store and a clock. Its next write fails if fault says so: 1 before it applies, and 2 after.
type world struct {
	sinks.Store
	t     require.TestingT
	now   int64
	limit int
	fault int
}

func newWorld(t require.TestingT) *world { return &world{Store: memory.New(), t: t, now: epoch} }

var errFault = errors.New("fault")

func (w *world) Write(ctx context.Context, namespace string, batches ...sinks.Batch) (err error) {
	if w.fault != 1 {
		err = w.Store.Write(ctx, namespace, batches...)
	}
	if w.fault != 0 {
		w.fault = 0
		err = errFault
	}
	return err
}

type member struct {
	*journal.Journal
	w      *world
	source *streams.State
	facts  []fact.Fact
}

func filesOf(t require.TestingT, contents ...string) ([]inventory.File, *inventory.Inventory) {
	var files []inventory.File
	for _, content := range contents {
		files = append(files, inventory.File{Name: "file", Content: []byte(content)})
	}
	inv, err := inventory.Combine(files...)
	require.NoError(t, err)
	return files, inv
}

func (w *world) join(contents ...string) *member {
	m := &member{w: w}
	m.source = streams.NewState("live", "", 1, func() []fact.Fact { return m.facts })
	files, inv := filesOf(w.t, contents...)
	m.Journal = journal.New(journal.Config{
		Store: w, Sources: []journal.Source{m.source}, Shared: true, Limit: w.limit, Now: func() time.Time { return time.Unix(w.now, 0) },
	}, files, inv)
	return m.step()
}

func (m *member) step() *member {
	if err := m.Step(context.Background()); !errors.Is(err, errFault) {
		require.NoError(m.w.t, err)
	}
	return m
}

func (m *member) sees(facts ...fact.Fact) *member {
	m.source.Change(func() { m.facts = facts })
	m.source.Current(0)
	return m.step()
}

func address(host int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(host >> 16), byte(host >> 8), byte(host)})
}

func (m *member) holder(host int, at int64) string {
	if h, _, _ := m.Inventory().Lookup(address(host), "", at); h != nil {
		return h.Service
	}
	return ""
}

func pod(name string, host int, from int64) fact.Fact {
	return fact.Statement{Source: "live", Service: name}.Held(address(host), from)
}

func TestWhatWentUnseenEndsWhenItWasLastSeen(t *testing.T) {
	w := newWorld(t)
	first := w.join().sees(pod("old", 1, epoch-500), pod("stays", 2, epoch-500), pod("undated", 3, 0))
	require.NoError(t, first.Release(t.Context()))
	w.now += 2000
	m := w.join()
	assert.Equal(t, [3]string{"old", "", "undated"}, [3]string{m.holder(1, epoch), m.holder(1, w.now), m.holder(3, w.now)}, "before the source answers")
	m.sees(pod("new", 1, epoch+1000), pod("stays", 2, epoch-500), pod("later", 3, 0))
	for at, want := range map[int64][3]string{
		-3000: {"", "", "undated"}, 0: {"old", "stays", "undated"}, 500: {"", "stays", ""}, 1000: {"new", "stays", ""}, 2000: {"new", "stays", "later"},
	} {
		assert.Equal(t, want, [3]string{m.holder(1, epoch+at), m.holder(2, epoch+at), m.holder(3, epoch+at)}, at)
	}
	before := m.Inventory()
	w.now += 60
	assert.Same(t, before, m.sees(m.facts...).Inventory(), "nothing changed")
}

func TestOneMemberWritesUntilItFallsSilent(t *testing.T) {
	w := newWorld(t)
	owner := w.join().sees(pod("a", 1, epoch))
	lagging := w.join().sees()
	for range 10 {
		w.now += 4
		owner.step()
		assert.Equal(t, "a", lagging.step().holder(1, w.now+100))
	}
	owner.source.Lost(0, errFault)
	lagging.sees(pod("b", 1, w.now))
	w.now += 20
	owner.step()
	lagging.step()
	assert.Equal(t, "b", owner.sees(pod("a", 1, epoch)).holder(1, w.now), "it has lost the lease")

	lagging.source.Lost(0, errFault)
	owner.source.Lost(0, errFault)
	w.now += 3000
	assert.Equal(t, "b", owner.step().holder(1, w.now), "an outage")
	w.now += 3000
	assert.Empty(t, owner.step().holder(1, w.now), "a source that is gone")
}

func TestMembersUseTheFilesThatChangedLast(t *testing.T) {
	w := newWorld(t)
	a := w.join("address,service\n10.0.0.1,one").sees(pod("live", 2, epoch))
	bare := w.join()
	assert.Equal(t, "one", bare.holder(1, epoch))
	b := w.join("address,service\n10.0.0.1,two")
	agree := func(want string, members ...*member) {
		t.Helper()
		for range 10 {
			w.now += 4
			for _, m := range members {
				m.step()
			}
		}
		for _, m := range members {
			assert.Equal(t, [2]string{want, "live"}, [2]string{m.holder(1, epoch), m.holder(2, epoch)})
		}
	}
	agree("two", a, b, bare)
	a.SetFiles(filesOf(t, "address,service\n10.0.0.1,three"))
	agree("three", a, b, bare)
	agree("two", b, bare)
	w.now += 4000
	agree("", bare)
}

func TestHistoryIsPrunedByAgeAndByCount(t *testing.T) {
	w := newWorld(t)
	w.limit = 2
	m := w.join()
	reader := w.join()
	for host := range 4 {
		m.sees(pod("stays", 9, epoch), pod("brief", host, w.now))
		reader.step()
		w.now += 1000
	}
	m.sees(pod("stays", 9, epoch))
	held := func() (names []string) {
		for host := range 4 {
			names = append(names, reader.step().holder(host, epoch+int64(host)*1000))
		}
		return append(names, reader.holder(9, epoch))
	}
	assert.Equal(t, []string{"brief", "brief", "brief", "brief", "stays"}, held())
	w.now += 360 * 86400
	m.step()
	assert.Equal(t, []string{"", "", "brief", "brief", "stays"}, held())
	w.now += 40 * 86400
	m.step()
	assert.Equal(t, []string{"", "", "", "", "stays"}, held())
	page, err := w.Scan(t.Context(), "inventory", "0", sinks.Prefix([]byte("l")), 10)
	require.NoError(t, err)
	assert.Len(t, page.Entries, 1)
}

func TestMembersAgreeWhateverFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		members := []*member{w.join(), w.join(), w.join()}
		truth := make([]fact.Fact, 3)
		for host := range truth {
			truth[host] = pod("first", host, epoch)
		}
		for n := range rapid.IntRange(1, 30).Draw(t, "steps") {
			w.now += rapid.SampledFrom([]int64{1, 6, 20, 100_000}).Draw(t, "pause")
			host := rapid.IntRange(0, 2).Draw(t, "host")
			i := rapid.IntRange(0, 2).Draw(t, "member")
			truth[host] = pod(fmt.Sprint("pod", n), host, w.now*int64(n%2))
			w.fault = rapid.IntRange(0, 2).Draw(t, "fault")
			if rapid.Bool().Draw(t, "restart") {
				members[i] = w.join()
			}
			members[i].sees(truth[0], truth[1], truth[2])
		}
		w.fault = 0
		for range 10 {
			w.now += 4
			for _, m := range members {
				m.sees(truth...)
			}
		}
		fresh := w.join()
		for _, m := range members {
			for host, f := range truth {
				require.Equal(t, f.What.Value().Service, m.step().holder(host, w.now+5))
				for at := int64(1); at < w.now; {
					want, _, until := fresh.Inventory().Lookup(address(host), "", at)
					got, _, end := m.Inventory().Lookup(address(host), "", at)
					require.Equal(t, []any{want, until}, []any{got, end})
					at = until
				}
			}
		}
	})
}

// BenchmarkChurn replaces 100 of 100,000 pods in each step. There are 5,000 workloads, each with a Service.
func BenchmarkChurn(b *testing.B) {
	const pods, workloads = 100_000, 5000
	w := newWorld(b)
	cluster := kube.NewCluster("live", "")
	object := func(format string, args ...any) *kube.Object {
		var o kube.Object
		require.NoError(b, json.Unmarshal(fmt.Appendf(nil, format, args...), &o))
		return &o
	}
	podOf := func(n int) *kube.Object {
		return object(`{"metadata": {"name": "p%d", "namespace": "n", "labels": {"app": "w%d", "team": "t"}, "ownerReferences": [{"name": "w%[2]d"}]},
			"spec": {"containers": [{"ports": [{"containerPort": 80}]}]}, "status": {"podIP": %q, "startTime": %q}}`,
			n, n%workloads, address(n%(pods+4321)).String(), time.Unix(epoch+int64(n/100)-pods/100, 0).Format(time.RFC3339))
	}
	for n := range pods {
		cluster.Put(kube.PodKind, podOf(n), 0)
		if n < workloads {
			cluster.Put(kube.ServiceKind, object(`{"metadata": {"name": "w%d", "namespace": "n"},
				"spec": {"clusterIP": %q, "selector": {"app": "w%[1]d"}, "ports": [{"port": 80}]}}`, n, address(1<<20+n).String()), 0)
		}
	}
	m := w.join().sees(cluster.Facts()...)
	m.Inventory()
	for n := pods; b.Loop(); w.now++ {
		for range 100 {
			cluster.Delete(kube.PodKind, podOf(n-pods), w.now)
			cluster.Put(kube.PodKind, podOf(n), w.now)
			n++
		}
		m.sees(cluster.Facts()...).Inventory()
	}
	var stats runtime.MemStats
	m.facts = nil
	runtime.GC()
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc)/1e6, "MB-held")
	runtime.KeepAlive([]any{m, cluster})
}
