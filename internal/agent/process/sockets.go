//go:build linux

package process

import (
	"encoding/hex"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

// trusted is how long a socket is taken to stay with its process.
const trusted = time.Second

type socket struct {
	protocol uint8
	end      netip.AddrPort
}

// holder is a process that has a socket open.
type holder struct {
	pid    int
	cgroup string
	// file is the link in /proc by which it does, and target what that leads to.
	file, target string
	checked      time.Time
	listens      bool
	service      *ledger.Process
}

func (h *holder) holds() bool {
	if time.Since(h.checked) < trusted {
		return true
	}
	target, _ := os.Readlink(h.file)
	if target == h.target {
		h.checked = time.Now()
	}
	return target == h.target
}

// At keeps a listener's name after it has ended, for its last calls and for those that are refused.
func (t *Table) At(protocol uint8, end netip.AddrPort) ledger.Process {
	key := socket{protocol, end}
	if h := t.sockets[key]; h == nil || !h.holds() {
		t.rescan.run(t.scan)
	}
	h := t.sockets[key]
	if h == nil {
		return ledger.Process{}
	}
	if h.service == nil {
		f := t.read(h.pid, h.cgroup)
		if f == nil {
			return ledger.Process{}
		}
		h.service = new(f.service())
	}
	return *h.service
}

func (t *Table) scan() {
	// Both are by what a link in /proc leads to.
	holders := map[string]*holder{}
	namespaces := map[string]int{}
	for _, cgroup := range listCgroups(t.root) {
		for _, pid := range t.members(cgroup) {
			folder := filepath.Join("/proc", strconv.Itoa(pid))
			if namespace, err := os.Readlink(folder + "/ns/net"); err == nil && addSockets(holders, folder, pid, cgroup) {
				namespaces[namespace] = pid
			}
		}
	}
	found := map[socket]*holder{}
	for key, h := range t.sockets {
		if h.listens && h.service != nil && len(found) < keptOwners {
			found[key] = h
		}
	}
	own, _ := os.Readlink("/proc/self/ns/net")
	for namespace, pid := range namespaces {
		addBound(found, holders, pid, namespace == own)
	}
	// A listener whose connections are all old is not asked for again until it has died, when it is too late to read its name.
	for key, h := range found {
		if known := t.sockets[key]; known != nil && known.service != nil && known.pid == h.pid && known.target == h.target {
			h.service = known.service
		}
	}
	t.sockets = found
}

// addSockets prefers the later of the processes that share a socket, since the earlier may only have handed it on.
func addSockets(holders map[string]*holder, folder string, pid int, cgroup string) (added bool) {
	files, _ := os.ReadDir(folder + "/fd") // it may have ended
	for _, file := range files {
		h := &holder{pid: pid, cgroup: cgroup, file: folder + "/fd/" + file.Name(), checked: time.Now()}
		h.target, _ = os.Readlink(h.file)
		if strings.HasPrefix(h.target, "socket:") && (holders[h.target] == nil || holders[h.target].pid < pid) {
			holders[h.target] = h
			added = true
		}
	}
	return added
}

// addBound adds the sockets of a process's network namespace. Only the agent's own has a loopback that it sees.
func addBound(found map[socket]*holder, holders map[string]*holder, pid int, own bool) {
	folder := filepath.Join("/proc", strconv.Itoa(pid))
	proc, err := procfs.NewFS(folder)
	if err != nil {
		return
	}
	addresses := addressesOf(folder)
	// A table is missing where the kernel has no IPv6.
	tcp, _ := proc.NetTCP()   //nolint:staticcheck // netlink would have to enter the namespace
	tcp6, _ := proc.NetTCP6() //nolint:staticcheck // likewise
	udp, _ := proc.NetUDP()
	udp6, _ := proc.NetUDP6()
	for protocol, table := range map[uint8]procfs.NetIPSocket{
		ledger.TCP: procfs.NetIPSocket(append(tcp, tcp6...)), ledger.UDP: procfs.NetIPSocket(append(udp, udp6...)),
	} {
		for _, line := range table {
			h := holders["socket:["+strconv.FormatUint(line.Inode, 10)+"]"]
			local, _ := netip.AddrFromSlice(line.LocalAddr)
			if h == nil {
				continue
			}
			h.listens = line.RemPort == 0
			bound := []netip.Addr{local.Unmap()}
			if local.Unmap().IsUnspecified() {
				bound = addresses
			}
			for _, address := range bound {
				key := socket{protocol, netip.AddrPortFrom(address, uint16(line.LocalPort))}
				if (own || !address.IsLoopback()) && (h.listens || found[key] == nil) {
					found[key] = h
				}
			}
		}
	}
}

var (
	localIPv4 = regexp.MustCompile(`\|-- (\S+)\n\s+/32 host LOCAL`)
	localIPv6 = regexp.MustCompile(`(?m)^[0-9a-f]{32}`)
)

// addressesOf reads those of a process's namespace from /proc, since entering that would take more privileges.
func addressesOf(folder string) (addresses []netip.Addr) {
	routes, _ := os.ReadFile(folder + "/net/fib_trie")
	for _, match := range localIPv4.FindAllSubmatch(routes, -1) {
		if address, err := netip.ParseAddr(string(match[1])); err == nil {
			addresses = append(addresses, address)
		}
	}
	interfaces, _ := os.ReadFile(folder + "/net/if_inet6")
	for _, digits := range localIPv6.FindAll(interfaces, -1) {
		raw, _ := hex.AppendDecode(nil, digits) // the pattern has checked them
		addresses = append(addresses, netip.AddrFrom16([16]byte(raw)))
	}
	return addresses
}
