//go:build linux

package lab

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"
)

// Incident is a fault that can be brought about and mended.
type Incident struct {
	Name string
	// Cause is the service at fault, and Sign what it shows.
	Cause, Sign string
	// Caller has calls to it that then fail, unless it is empty.
	Caller     string
	Begin, End func()
}

// Incidents lists them.
func (l *Lab) Incidents() []Incident {
	killed := func(service, caller string) Incident {
		begin := func() {
			l.Programs[service].Kill()
			l.Programs[service].Wait()
		}
		return Incident{service + " is killed", service, "down", caller, begin, func() { l.Restart(service) }}
	}
	flagged := func(name, fault, cause, sign, caller string) Incident {
		file := filepath.Join(l.faults, fault)
		begin := func() { require.NoError(l.t, os.WriteFile(file, nil, 0o644)) }
		return Incident{name, cause, sign, caller, begin, func() { require.NoError(l.t, os.Remove(file)) }}
	}
	stop := func() { l.Programs["postgresql"].Interrupt() }
	return []Incident{
		killed("stock", "frontend"),
		killed("cart", "frontend"),
		{"PostgreSQL is stopped", "postgresql", "down", "stock", stop, func() { l.Restart("postgresql") }},
		flagged("stock's queries take 1.5 s", "slow-stock", "postgresql", "slow", ""),
		flagged("payments fails 70% of calls", "payments", "payments", "errors", "checkout"),
		flagged("/refund always fails", "refund", "checkout", "errors", "frontend"),
		killed("redis-server", ""),
		flagged("the third party fails", "api.pay.example", "api.pay.example", "errors", "payments"),
	}
}

// Incident returns the one with a name.
func (l *Lab) Incident(name string) Incident {
	all := l.Incidents()
	i := slices.IndexFunc(all, func(incident Incident) bool { return incident.Name == name })
	require.GreaterOrEqual(l.t, i, 0, name)
	return all[i]
}
