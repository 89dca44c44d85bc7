//go:build linux

package lab

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	machines "github.com/svcmap/svcmap/test/capture/lab"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// The addresses exist only in the lab's own namespaces.
const (
	opsAddress  = "10.7.0.5"
	lbAddress   = "10.7.0.10"
	app1Address = "10.7.0.11"
	app2Address = "10.7.0.12"
	dataAddress = "10.7.0.13"
	gateway     = "10.7.0.1"
	// The first is the visitors', and the others are third parties'.
	visitorAddress, payAddress, mailAddress = "198.51.100.7", "203.0.113.10", "203.0.113.20"
)

// Lab ends with the test that started it.
type Lab struct {
	t      testing.TB
	hosts  map[string]*machines.Machine
	toOps  http.RoundTripper
	resolv string
	faults string

	// Version is that of the services which start next.
	Version string
	// Programs and Agents hold the latest run of each, by service and by host.
	Programs, Agents map[string]*machines.Process
	starters         map[string]func() *machines.Process
}

// Start returns once the shop is open. It has no visitors yet.
func Start(t testing.TB) *Lab {
	l := &Lab{
		t: t, hosts: map[string]*machines.Machine{}, faults: t.TempDir(), Version: "1.0",
		resolv:   harness.File(t, "resolv.conf", "nameserver "+dataAddress+"\n"),
		Programs: map[string]*machines.Process{}, Agents: map[string]*machines.Process{}, starters: map[string]func() *machines.Process{},
	}
	l.wire()
	l.startServers()
	for _, host := range []string{"lb", "app1", "app2", "data"} {
		m := l.hosts[host]
		l.Agents[host] = m.Start(l.svcmap("agent", "--server="+opsAddress+":4318", "--observer="+host, "--interval=500ms", "--cgroup="+m.Cgroup()))
		t.Cleanup(l.Agents[host].Kill) // its last report is not needed
		l.Agents[host].Await("watching")
	}
	l.startData()
	l.startServices()
	l.startProxies()
	l.startMonitoring()
	l.startJob()
	return l
}

func (l *Lab) wire() {
	hub := machines.New(l.t)
	hub.Run("ip link add name switch up type bridge")
	for host, address := range map[string]string{
		"ops": opsAddress, "lb": lbAddress, "app1": app1Address, "app2": app2Address, "data": dataAddress, "outside": gateway,
	} {
		m := machines.New(l.t)
		m.Wire("eth0", hub, "to-"+host)
		hub.Run("ip link set to-" + host + " master switch")
		m.Address("eth0", address+"/24")
		if address != gateway {
			m.Run("ip route add default via " + gateway)
		}
		m.Cgroup()
		l.hosts[host] = m
	}
	outside := l.hosts["outside"]
	outside.Address("lo", visitorAddress+"/32", payAddress+"/32", mailAddress+"/32")
	outside.Run("ip route add " + lbAddress + " dev eth0 src " + visitorAddress)
	l.serve(outside.Listen(":80"), http.HandlerFunc(l.thirdParty))
}

func (l *Lab) thirdParty(w http.ResponseWriter, r *http.Request) {
	if _, err := os.Stat(filepath.Join(l.faults, r.Host)); err == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (l *Lab) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	l.t.Cleanup(func() { _ = server.Close() })
}

// program is one of the shop's, and how to start it.
type program struct {
	name, host string
	// unit is its systemd unit, if it has one.
	unit string
	// ready matches its log once it serves.
	ready string
	// sends is set if it sends telemetry.
	sends   bool
	command func() *exec.Cmd
}

// run starts the programs side by side.
func (l *Lab) run(programs ...program) {
	for _, p := range programs {
		m := l.hosts[p.host]
		cgroup := m.Cgroup()
		if p.unit != "" {
			cgroup = m.Unit(p.unit)
		}
		start := func() *machines.Process {
			started := m.StartIn(cgroup, p.command())
			if p.sends { // it would try for long to send the last of its telemetry
				l.t.Cleanup(started.Kill)
			}
			return started
		}
		l.Programs[p.name] = start()
		l.starters[p.name] = func() *machines.Process {
			started := start()
			started.Await(p.ready)
			return started
		}
	}
	for _, p := range programs {
		l.Programs[p.name].Await(p.ready)
	}
}

// Restart starts a program that has ended.
func (l *Lab) Restart(name string) { l.Programs[name] = l.starters[name]() }

// Redeploy starts a program again beside its last run, which then ends when it has answered all. Both must share their port.
func (l *Lab) Redeploy(name string) {
	old := l.Programs[name]
	l.Restart(name)
	old.Stop()
}

// onHost returns a command that has the host's name and resolver, and only these variables.
func (l *Lab) onHost(host string, variables []string, words ...string) *exec.Cmd {
	script := fmt.Sprintf(`echo %s >/proc/sys/kernel/hostname && mount --bind "$0" /etc/resolv.conf && exec "$@"`, host)
	cmd := exec.Command(testenv.Require(l.t, "unshare"), slices.Concat([]string{"--mount", "--uts", "sh", "-c", script, l.resolv}, words)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, variables...)
	return cmd
}
