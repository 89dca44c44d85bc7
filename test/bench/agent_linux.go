package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/test/capture/lab"
)

// load is traffic from one machine to another. Each call of its step moves so many units.
type load struct {
	name, unit string
	units      float64
	prepare    func(from *lab.Machine) (step func() error)
}

func loads() []load {
	writing := func(network, address string, size int) func(*lab.Machine) func() error {
		return func(from *lab.Machine) func() error {
			conn := from.Dial(network, address)
			data := make([]byte, size)
			return func() error { _, err := conn.Write(data); return err }
		}
	}
	return []load{
		{"one TCP stream", "Gbit", 8 * (256 << 10) / 1e9, writing("tcp", "10.1.0.2:18009", 256<<10)},
		{"UDP of 64 bytes", "thousand packets", 1e-3, writing("udp", "10.1.0.2:18009", 64)},
		{"TCP connections", "thousand", 1e-3, func(*lab.Machine) func() error { return connectOnce }},
	}
}

func connectOnce() error {
	conn, err := net.Dial("tcp", "10.1.0.2:18007")
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.Copy(io.Discard, conn) // the server closes first, so that the client does not run out of ports
	return err
}

// agentCost sends traffic over a veth pair, by turns with an agent at each end and with none.
func agentCost(b *bench) error {
	if os.Geteuid() != 0 {
		fmt.Println("  skipped: it needs root")
		return nil
	}
	return once(func(t testing.TB) {
		from := lab.New(t)
		to := lab.New(t)
		from.Wire("eth0", to, "eth0")
		for i, m := range []*lab.Machine{from, to} {
			m.Run("ip link set eth0 mtu 1500")
			m.Address("eth0", fmt.Sprintf("10.1.0.%d/24", i+1))
		}
		to.Start(exec.Command(b.svcmap, "serve", "--listen=10.1.0.2:17070", "--behind-tls-proxy", "--data", t.TempDir(), "--read-token=r", "--ingest-token=i", "--admin-token=a")).Await("serving")
		to.Serve(":18007", func(net.Conn) {})
		to.Serve(":18009", func(conn net.Conn) {
			_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 256<<10))
		})
		defer lab.Must(to, func() (net.PacketConn, error) { return net.ListenPacket("udp", ":18009") }).Close()

		from.Join()
		for _, l := range loads() {
			var without, with []usage
			for range b.runs {
				without = append(without, b.carry(t, l, from))
				with = append(with, b.carry(t, l, from, from, to))
			}
			for per, seconds := range []func(usage) float64{func(u usage) float64 { return u.Wall }, func(u usage) float64 { return u.CPU }} {
				plain := 1 / median(without, seconds)
				watched := 1 / median(with, seconds)
				fmt.Printf("  %-16s %7.1f without agents, %7.1f with (%+5.1f%%), %s a %s\n",
					l.name, plain, watched, 100*(watched/plain-1), l.unit, []string{"second", "CPU-second"}[per])
			}
		}
	})
}

// carry returns the seconds that a unit of the load takes. Its CPU includes the kernel's, and the agents' once they have started.
func (b *bench) carry(t testing.TB, l load, from *lab.Machine, watched ...*lab.Machine) usage {
	var agents []*lab.Process
	var starting time.Duration
	for _, m := range watched {
		agents = append(agents, m.Start(exec.Command(b.svcmap, "agent", "--server=10.1.0.2:17070", "--token=i", "--allow-cleartext=10.1.0.2",
			"--cgroup="+m.Cgroup())))
		agents[len(agents)-1].Await("watching")
		starting += agents[len(agents)-1].CPU()
	}
	step := l.prepare(from)
	start := time.Now()
	before := ownCPU(t)
	units := lab.Must(from, func() (units float64, err error) {
		for ; err == nil && time.Since(start) < 2*time.Second; units += l.units {
			err = step()
		}
		return units, err
	})
	wall := time.Since(start)
	cpu := ownCPU(t) - before - starting
	for _, agent := range agents {
		require.Zero(t, agent.Stop())
		require.NotContains(t, agent.Log(), "WARN")
		require.NotContains(t, agent.Log(), " sent=0")
		cpu += agent.CPU()
	}
	return usage{Wall: wall.Seconds() / units, CPU: cpu.Seconds() / units}
}

func ownCPU(t testing.TB) time.Duration {
	var used unix.Rusage
	require.NoError(t, unix.Getrusage(unix.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
