//go:build linux

package host

import (
	"encoding/binary"
	"net/netip"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

// From linux/netfilter/nf_conntrack_common.h and nfnetlink_conntrack.h.
const (
	sourceNAT, destinationNAT = 1 << 4, 1 << 5
	statusMask                = 26
)

// translations has the kernel pick out the translated connections, which the library's own listing cannot.
func translations(visit func(ledger.Translation)) error {
	for _, filter := range []struct{ status, mask uint32 }{{destinationNAT, destinationNAT}, {sourceNAT, sourceNAT | destinationNAT}} {
		request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_CTNETLINK<<8|nl.IPCTNL_MSG_CT_GET, unix.NLM_F_DUMP)
		request.AddData(&nl.Nfgenmsg{NfgenFamily: unix.AF_UNSPEC, Version: nl.NFNETLINK_V0})
		request.AddData(nl.NewRtAttr(nl.CTA_STATUS, nl.BEUint32Attr(filter.status)))
		request.AddData(nl.NewRtAttr(statusMask, nl.BEUint32Attr(filter.mask)))
		err := request.ExecuteIter(unix.NETLINK_NETFILTER, 0, func(message []byte) bool {
			if t, whole := parseTranslation(message); whole {
				visit(t)
			}
			return true
		})
		if settled(err) != nil {
			return err
		}
	}
	return nil
}

func parseTranslation(message []byte) (t ledger.Translation, whole bool) {
	entry := attributes(message[min(nl.SizeofNfgenmsg, len(message)):])
	t.Caller, t.Dialled, t.Protocol = parseTuple(entry.get(nl.CTA_TUPLE_ORIG))
	t.Callee, t.Source, _ = parseTuple(entry.get(nl.CTA_TUPLE_REPLY))
	return t, t.Caller.IsValid() && t.Dialled.IsValid() && t.Callee.IsValid() && t.Source.IsValid()
}

func parseTuple(tuple attributes) (from, to netip.AddrPort, protocol uint8) {
	ip := tuple.get(nl.CTA_TUPLE_IP)
	transport := tuple.get(nl.CTA_TUPLE_PROTO)
	end := func(v4, v6, port uint16) netip.AddrPort {
		bytes := ip.get(v4)
		number := transport.get(port)
		if bytes == nil {
			bytes = ip.get(v6)
		}
		if len(number) != 2 {
			return netip.AddrPort{}
		}
		return netip.AddrPortFrom(address([]byte(bytes)), binary.BigEndian.Uint16(number))
	}
	if number := transport.get(nl.CTA_PROTO_NUM); len(number) == 1 {
		protocol = number[0]
	}
	return end(nl.CTA_IP_V4_SRC, nl.CTA_IP_V6_SRC, nl.CTA_PROTO_SRC_PORT), end(nl.CTA_IP_V4_DST, nl.CTA_IP_V6_DST, nl.CTA_PROTO_DST_PORT), protocol
}

// attributes is a run of netlink attributes. A table may have a million entries, so reading one allocates nothing.
type attributes []byte

func (a attributes) get(kind uint16) attributes {
	for len(a) >= unix.NLA_HDRLEN {
		size := int(binary.NativeEndian.Uint16(a))
		if size < unix.NLA_HDRLEN || size > len(a) {
			break
		}
		if binary.NativeEndian.Uint16(a[2:])&nl.NLA_TYPE_MASK == kind {
			return a[unix.NLA_HDRLEN:size]
		}
		a = a[min((size+unix.NLA_ALIGNTO-1)&^(unix.NLA_ALIGNTO-1), len(a)):]
	}
	return nil
}
