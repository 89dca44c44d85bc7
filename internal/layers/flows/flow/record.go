// Package flow holds the flow record that every reader produces, and the accounting of what was skipped.
package flow

import (
	"net/netip"

	"github.com/zeebo/xxh3"
)

// End names one end of a record.
type End uint8

// The ends of a record. Src is the sender of the packets, which says nothing about who called.
const (
	Unknown End = iota
	Src
	Dst
)

// Logger says what sort of device logged a record.
type Logger uint8

// The sorts of logger.
const (
	// Interface is a network interface of which nothing more is known.
	Interface Logger = iota
	// Host is an interface of a machine that runs workloads, so an address logged in place of another is the machine's.
	Host
	// Transit is a router between the ends, which holds neither address.
	Transit
	// Router is one of any number of routers or switches on the way, which Observer tells apart.
	Router
)

// The IANA numbers of protocols.
const (
	ICMP   = 1
	TCP    = 6
	UDP    = 17
	ICMPv6 = 58
	SCTP   = 132
)

// Record is traffic from Src to Dst, as one observer logged it. Where a log has one record for both directions, the
// counts are their sums. Absent fields are zero.
type Record struct {
	// Src and Dst are the far ends, as the packets name them. Both are valid, unmapped and have no zone.
	Src, Dst netip.Addr
	// SrcRelay and DstRelay are set where the log shows another address in place of that end: a gateway's or a host's.
	SrcRelay, DstRelay netip.Addr
	// Labels is nil in most records. Readers reuse one value for equal labels, and never change it.
	Labels *Labels
	// Start is in Unix seconds.
	Start          int64
	Bytes, Packets uint64
	// Observer is the ObserverID of the interface that logged the record.
	Observer uint64
	// Seconds is how long the traffic lasted, where a log has one record for a connection of any length.
	Seconds          uint32
	SrcPort, DstPort uint16
	Protocol         uint8
	// Opener is the end that opened the connection, where the record proves it.
	Opener End
	// SeenAt is the end at, or nearest to, which the record was logged, where the record says so.
	SeenAt End
	Logger Logger
	// Primary says that the log shows the observer under one address only, however many it has.
	Primary bool
	// Guest says that the end at SeenAt is a container or virtual machine of the observer, and may log for itself too.
	Guest  bool
	Denied bool
	// Timely says that all of the record's traffic was sent at about its start.
	Timely bool
	// ByMinute asks for the counts to be kept so. That takes five times the rows, which a bulk log is spared.
	ByMinute bool
	// Unanswered says that the callee showed no sign of life. With Denied, the attempt timed out and was not refused.
	Unanswered bool
	// Report is not zero where other loggers may write the same record of both directions, named by Observer or not.
	// It differs between the records that one logger writes of the same addresses and ports at one time.
	Report uint8
	// OnlyFrom is set if such a logger saw the packets of that end alone.
	OnlyFrom End
	// Thinned says that a router samples packets.
	Thinned bool
	Doubts  Doubts
}

// Labels is the text that a record carries about its ends.
type Labels struct {
	// The networks in which the addresses were seen.
	SrcNetwork, DstNetwork string
	// The names to use where the inventory has none.
	SrcName, DstName string
	Roles
}

// Roles is what a record says of its ends besides their names.
type Roles struct {
	// Kinds holds, by End, one more than the topology.Kind of an end whose kind is given.
	Kinds [3]uint8
	// Caller is set if the observer names processes, so that a name holds for one end of this connection alone.
	Caller End
	// Port is then the callee's. Housed says that the caller is on the observer's machine.
	Port   uint16
	Housed bool
}

// ObserverID identifies an interface by its name. It is stored, so it must never change.
func ObserverID(name []byte) uint64 {
	return xxh3.Hash(name) | 1 // zero means no observer
}

// longestConnection is in seconds. A longer one comes from a wrong clock.
const longestConnection = 366 * 24 * 60 * 60

// Lasted sets Seconds, unless they cannot be true.
func (r *Record) Lasted(seconds int64) {
	if seconds > 0 && seconds <= longestConnection {
		r.Seconds = uint32(seconds)
	}
}
