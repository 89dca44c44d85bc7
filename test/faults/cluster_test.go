//go:build linux

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/cluster/certs"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	usualMembers = 3
	mostMembers  = 4
	// patience only turns a hang into a failure. Recovery times are reported, and not asserted.
	patience = 90 * time.Second
)

// cluster is real members, and all that they depend on.
type cluster struct {
	t        *testing.T
	random   *rand.Rand
	consul   *testenv.Consul
	postgres *testenv.Postgres
	regions  []*region
	members  []*member
	// survivor, if there is one, may be paused or cut off, but is never stopped.
	survivor *member
	// shared says why the members have no network namespaces of their own, if they have none.
	shared error

	seed     uint64
	chapters []*chapter
	probes   uint64
	// verified is the latest chapter that every member has shown exactly.
	verified atomic.Pointer[chapter]
}

type member struct {
	*harness.Server
	machine *namespace
	// up says that the member runs and is not paused.
	up bool
}

// extra is further arguments for the members, and the loopback addresses that those make them call.
type extra struct{ args, services []string }

func newCluster(t *testing.T, seed uint64, more extra) *cluster {
	c := &cluster{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), consul: testenv.StartConsul(t), postgres: testenv.StartPostgres(t)}
	store, err := url.Parse(c.postgres.URL)
	require.NoError(t, err)
	args := []string{"--consul", c.consul.Address, "--store", c.postgres.URL, "--inventory", c.inventory()}
	services := []string{c.consul.Address, store.Host}
	for _, name := range []string{"eu", "us"} {
		r := newRegion(t, name)
		c.regions = append(c.regions, r)
		services = append(services, r.broker.Address)
		args = append(args, "--kafka", fmt.Sprintf("kafka://%s/%s?region=%s", r.broker.Address, topic, name))
	}
	c.addMembers(append(args, more.args...), append(services, more.services...))
	return c
}

func (c *cluster) addMembers(args, services []string) {
	binary := ownBinary(c.t)
	tls, err := certs.Write(c.t.TempDir())
	require.NoError(c.t, err)
	args = append(args, "--cluster-ca", tls.CA, "--cluster-cert", tls.Cert, "--cluster-key", tls.Key)
	var hub *namespace
	hub, c.shared = newSwitch(c.t)
	for number := range mostMembers {
		m := &member{Server: harness.NewServer(c.t, args...)}
		listen := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(c.t))
		m.URL = "http://" + listen
		m.Prepare = func(cmd *exec.Cmd) {
			cmd.Path = binary
			if m.machine != nil {
				m.machine.enter(cmd)
			}
		}
		c.members = append(c.members, m)
		if hub == nil {
			continue
		}
		var address string
		m.machine, address = hub.plugIn(number)
		m.Args = append(m.Args, "--cluster-listen", address+":17000")
		relay(c.t, listen, nil, m.machine)
		for _, service := range services {
			relay(c.t, service, m.machine, nil)
		}
	}
}

// ownBinary is a copy, so that a build during a long run does not change what restarts.
func ownBinary(t testing.TB) string {
	program, err := os.ReadFile(harness.Binary(t))
	require.NoError(t, err)
	path := harness.File(t, "svcmap", program)
	require.NoError(t, os.Chmod(path, 0o700))
	return path
}

func (m *member) start() {
	m.Start()
	m.up = true
}

func (c *cluster) stop(m *member) {
	m.up = false
	require.Zero(c.t, m.Stop(), "the exit status after SIGTERM")
}

func (c *cluster) those(up bool) []*member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return m.up != up })
}

// mortals are the running members that a fault may stop.
func (c *cluster) mortals() []*member {
	return slices.DeleteFunc(c.those(true), func(m *member) bool { return m == c.survivor })
}

func (c *cluster) oneOf(members []*member) *member { return members[c.random.IntN(len(members))] }

func (c *cluster) pick(up bool) *member { return c.oneOf(c.those(up)) }

func (c *cluster) resize(size int) {
	for len(c.those(true)) < size {
		c.pick(false).start()
	}
	for len(c.those(true)) > size {
		c.stop(c.oneOf(c.mortals()))
	}
}

// logsFromNow returns what gives the members' later lines, in the order of their times.
func (c *cluster) logsFromNow() func() string {
	var starts []int
	for _, m := range c.members {
		starts = append(starts, len(m.Log()))
	}
	return func() string {
		var lines []string
		for i, m := range c.members {
			for line := range strings.Lines(m.Log()[starts[i]:]) {
				lines = append(lines, strings.Replace(line, " ", fmt.Sprintf(" member=%d ", i+1), 1))
			}
		}
		slices.Sort(lines)
		return strings.Join(lines, "")
	}
}

// await tries until there is no error.
func (c *cluster) await(what string, try func() error) {
	c.t.Helper()
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		require.Less(c.t, time.Since(began), patience, "waiting for %s: %v", what, err)
	}
}
