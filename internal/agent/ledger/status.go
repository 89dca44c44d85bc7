package ledger

import (
	"net/netip"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// itemsInStatus keeps a status far below the size of record that a server takes.
const itemsInStatus = 200

// Answer is an address that DNS gave for a name.
type Answer struct {
	Name    string
	Address netip.Addr
}

// listener is a service on the machine, and where it was called if it was.
type listener struct {
	Process
	at netip.AddrPort
	// caller is set at a loopback address.
	caller string
	// elsewhere is set for the server that the agent sends to.
	elsewhere bool
}

// learned holds what the server is to be told of names. Each is told once in a window, which outlasts a lost batch.
type learned struct {
	window topology.Window
	// The values say whether it has been.
	listeners map[listener]bool
	answers   map[Answer]bool
}

func (l *learned) note(c *call) {
	for end, process := range c.names {
		if process.Name == "" || process.Kind == topology.External {
			continue
		}
		seen := listener{Process: process, elsewhere: end == 1 && !c.housesCallee}
		if end == 1 {
			seen.at = c.ends[1]
		}
		if seen.at.Addr().IsLoopback() {
			seen.caller = c.names[0].Name
		}
		if l.listeners == nil {
			l.listeners = map[listener]bool{}
		}
		if _, known := l.listeners[seen]; !known {
			l.listeners[seen] = false
		}
	}
}

// Status returns the agent's report of itself, in one record or more. An interval of zero says that it is stopping.
// The answers are those for private addresses, which other machines' agents may have better names for.
func (l *Ledger) Status(now time.Time, interval time.Duration, answers []Answer) (records []*messages.Flow) {
	var status *messages.AgentStatus
	next := func() {
		if status == nil || len(status.Processes)+len(status.Answers) == itemsInStatus {
			status = &messages.AgentStatus{Interval: uint32((interval + time.Second - 1) / time.Second)}
			records = append(records, &messages.Flow{Time: uint64(now.Unix()), Observer: l.observer, Status: status})
		}
	}
	next()
	if l.learned.answers == nil {
		l.learned.answers = map[Answer]bool{}
	}
	for seen, told := range l.learned.listeners {
		if !told {
			next()
			l.learned.listeners[seen] = true
			status.Processes = append(status.Processes, &messages.AgentStatus_Process{
				Name: seen.Name, Environment: seen.Environment, Address: seen.at.Addr().AsSlice(), Port: uint32(seen.at.Port()),
				Caller: seen.caller, Elsewhere: seen.elsewhere,
			})
		}
	}
	for _, answer := range slices.DeleteFunc(answers, func(a Answer) bool { return l.learned.answers[a] }) {
		next()
		l.learned.answers[answer] = true
		status.Answers = append(status.Answers, &messages.AgentStatus_Answer{Name: answer.Name, Address: answer.Address.AsSlice()})
	}
	if w := topology.WindowAt(now.Unix()); w != l.learned.window {
		l.learned = learned{window: w}
	}
	return records
}
