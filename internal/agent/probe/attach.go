//go:build linux

package probe

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// Interface is a network interface to watch.
type Interface struct {
	Index    int
	Name     string
	Ethernet bool
}

// attachment is the links of an interface's two directions.
type attachment []link.Link

// Attach watches these interfaces and no others. One that fails does not hold up the rest.
func (p *Probe) Attach(interfaces []Interface) (failures error) {
	for index, links := range p.attached {
		if !slices.ContainsFunc(interfaces, func(i Interface) bool { return i.Index == index }) || !links.hold(index) {
			p.detach(index)
		}
	}
	for _, i := range interfaces {
		if p.attached[i.Index] != nil {
			continue
		}
		if err := p.attach(i); err != nil {
			p.detach(i.Index)
			if !errors.Is(err, unix.ENODEV) { // it has gone again
				failures = errors.Join(failures, fmt.Errorf("attaching to %s with TCX, which needs Linux 6.6 or later: %w", i.Name, err))
			}
		}
	}
	return failures
}

// Attached counts the interfaces being watched.
func (p *Probe) Attached() int { return len(p.attached) }

func (p *Probe) attach(i Interface) error {
	framing := "bare"
	if i.Ethernet {
		framing = "ethernet"
	}
	for way, hook := range map[string]ebpf.AttachType{"_in": ebpf.AttachTCXIngress, "_out": ebpf.AttachTCXEgress} {
		// First in line, since another program may take the packet elsewhere.
		made, err := link.AttachTCX(link.TCXOptions{Interface: i.Index, Program: p.kernel.Programs[framing+way], Attach: hook, Anchor: link.Head()})
		if err != nil {
			return err
		}
		p.attached[i.Index] = append(p.attached[i.Index], made)
	}
	return nil
}

// hold is false once the interface has been deleted, even if another has taken its index.
func (a attachment) hold(index int) bool {
	info, err := a[0].Info()
	return err == nil && int(info.TCX().Ifindex) == index
}

func (p *Probe) detach(index int) {
	for _, made := range p.attached[index] {
		_ = made.Close() // it only closes a descriptor
	}
	delete(p.attached, index)
}
