package agent

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

// ownConnections keeps the agent's reports off the map, where they would make every service depend on svcmap.
// A connection is noted some time after its first packets, and may be closed before a sweep, so both are looked for.
type ownConnections struct {
	mutex sync.Mutex
	noted [][2]netip.AddrPort
	// toServer is set if they lead to svcmap, and not to Kafka.
	toServer bool
}

func (o *ownConnections) note(conn net.Conn) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.noted = append(o.noted, [2]netip.AddrPort{ofConn(conn.LocalAddr()), ofConn(conn.RemoteAddr())})
}

func (o *ownConnections) hideFrom(l *ledger.Ledger) {
	open := openConnections()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, ends := range append(open, o.noted...) {
		l.Hide(ends[0], ends[1])
		if o.toServer {
			l.NoteServer(ends[1])
		}
	}
	o.noted = nil
}

// openConnections lists those that this process dialled, and those that scrape its metrics.
func openConnections() (open [][2]netip.AddrPort) {
	files, _ := os.ReadDir("/proc/self/fd") // without it, the first packets of a connection may show
	for _, file := range files {
		fd, _ := strconv.Atoi(file.Name())
		if remote, err := unix.Getpeername(fd); err == nil && ofSocket(remote).IsValid() {
			local, _ := unix.Getsockname(fd)
			open = append(open, [2]netip.AddrPort{ofSocket(local), ofSocket(remote)})
		}
	}
	return open
}

func ofConn(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	end := tcp.AddrPort()
	return netip.AddrPortFrom(end.Addr().Unmap().WithZone(""), end.Port())
}

func ofSocket(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	}
	return netip.AddrPort{}
}
