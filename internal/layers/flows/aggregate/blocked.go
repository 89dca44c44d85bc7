package aggregate

import "github.com/svcmap/svcmap/internal/graph/topology"

// attempt is a caller, a callee and its port.
type attempt struct {
	caller, callee uint64
	port           uint16
}

// blockedAttempts holds, for each attempt that some log shows as blocked, the signs of what other logs let pass.
type blockedAttempts map[attempt]Signs

func (l *linker) attemptOf(row *Row) attempt {
	return attempt{l.nodes[row.Caller], l.nodes[row.Callee], row.Port}
}

func (l *linker) findBlocked(rows []Row) blockedAttempts {
	blocked := blockedAttempts{}
	for i := range rows {
		if rows[i].Basis == topology.Blocked {
			blocked[l.attemptOf(&rows[i])] = 0
		}
	}
	for i := 0; i < len(rows) && len(blocked) > 0; i++ {
		row := &rows[i]
		if signs, found := blocked[l.attemptOf(row)]; found && !row.Basis.Failed() {
			if row.Answered != 0 {
				signs |= CallerSent | CalleeSent
			}
			blocked[l.attemptOf(row)] = signs | row.Signs
		}
	}
	return blocked
}

// neverOpened reports whether a row is only the first packets of connections that a filter further on dropped. The
// caller's own interface logs those as accepted.
func (l *linker) neverOpened(row *Row, blocked blockedAttempts) bool {
	if len(blocked) == 0 || row.Basis.Failed() {
		return false
	}
	signs := blocked[l.attemptOf(row)]
	return signs == CallerSent || signs == CalleeSent
}
