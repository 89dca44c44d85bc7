//go:build linux

package probe

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

//go:embed bpf/count.o
var object []byte

// Probe is the loaded program. One goroutine uses it at a time.
type Probe struct {
	kernel   *ebpf.Collection
	attached map[int]attachment
	tracked  map[key]progress
	lastRead time.Time
	// closers end what watches sockets and answers.
	closers []io.Closer
}

// Load gives the program to the kernel, with room for so many connections. It sees nothing until Attach.
func Load(connections int) (*Probe, error) {
	if err := checkPrivileges(); err != nil {
		return nil, err
	}
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	spec.Maps["connections"].MaxEntries = uint32(connections)
	if !has(unix.CAP_PERFMON) && !has(unix.CAP_SYS_ADMIN) { // the kernel would refuse it the name of a program
		delete(spec.Programs, noteSocket)
	}
	kernel, err := ebpf.NewCollection(spec)
	switch {
	case errors.Is(err, unix.EPERM):
		return nil, fmt.Errorf("%w, outside any user namespace, and with the bpf system call allowed: %w", errPrivileges, unix.EPERM)
	case err != nil:
		return nil, fmt.Errorf("loading the eBPF program, which needs Linux 6.6 or later: %w", err)
	}
	return &Probe{kernel: kernel, attached: map[int]attachment{}, tracked: map[key]progress{}, lastRead: time.Now()}, nil
}

var errPrivileges = errors.New("the agent needs root, or the capabilities CAP_BPF and CAP_NET_ADMIN")

// checkPrivileges is ahead of the kernel, which gives one error for every lack.
func checkPrivileges() error {
	if has(unix.CAP_NET_ADMIN) && (has(unix.CAP_BPF) || has(unix.CAP_SYS_ADMIN)) {
		return nil
	}
	return fmt.Errorf("%w: use sudo, or AmbientCapabilities in a systemd unit, or securityContext.capabilities in a pod", errPrivileges)
}

func has(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

// Misses counts the packets that were seen and not summed, since Load.
type Misses struct {
	// TableFull found no room for their connection. Unreadable had broken headers, or were fragments ahead of their first.
	TableFull, Unreadable uint64
}

// Misses adds up the counts of all CPUs.
func (p *Probe) Misses() (all Misses, err error) {
	for reason, sum := range map[uint32]*uint64{tableFull: &all.TableFull, unreadable: &all.Unreadable} {
		var counts []uint64
		if err := p.kernel.Maps["misses"].Lookup(reason, &counts); err != nil {
			return all, err
		}
		for _, count := range counts {
			*sum += count
		}
	}
	return all, nil
}

// Close takes the program out of the kernel, as the end of the process would.
func (p *Probe) Close() {
	for index := range p.attached {
		p.detach(index)
	}
	for _, closer := range p.closers {
		_ = closer.Close() // it only closes descriptors
	}
	p.kernel.Close()
}
