//go:build linux

package probe

import (
	"encoding/binary"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

const noteSocket = "note_socket"

// CanWatchSockets is false without the capability CAP_PERFMON.
func (p *Probe) CanWatchSockets() bool { return p.kernel.Programs[noteSocket] != nil }

// WatchSockets notes who makes each socket in a cgroup's folder and those below it. It tells of each new owner at once, on
// a goroutine of its own.
func (p *Probe) WatchSockets(cgroup string, tell func(ledger.Owner)) error {
	made, err := link.AttachCgroup(link.CgroupOptions{Path: cgroup, Attach: ebpf.AttachCGroupInetSockCreate, Program: p.kernel.Programs[noteSocket]})
	if err != nil {
		return fmt.Errorf("attaching to the cgroup %s: %w", cgroup, err)
	}
	p.closers = append(p.closers, made)
	return p.follow("newcomers", func(event []byte) {
		var o owner
		if _, err := binary.Decode(event, binary.NativeEndian, &o); err == nil {
			tell(o.identity())
		}
	})
}

// WatchAnswers tells of each DNS answer likewise. The message lasts until tell returns.
func (p *Probe) WatchAnswers(tell func(message []byte)) error {
	if err := p.kernel.Maps["read_dns"].Put(uint32(0), uint32(1)); err != nil {
		return err
	}
	return p.follow("answers", func(event []byte) {
		const lengthBytes = 4
		tell(event[lengthBytes:][:binary.NativeEndian.Uint32(event)])
	})
}

func (p *Probe) follow(ring string, visit func([]byte)) error {
	reader, err := ringbuf.NewReader(p.kernel.Maps[ring])
	if err != nil {
		return err
	}
	p.closers = append(p.closers, reader)
	go func() {
		for record := new(ringbuf.Record); reader.ReadInto(record) == nil; { // until it is closed
			visit(record.RawSample)
		}
	}()
	return nil
}
