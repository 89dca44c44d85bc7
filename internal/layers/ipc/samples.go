package ipc

import (
	"errors"
	"math"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

var (
	errTime  = errors.New("the time is before 1970 or after 2262")
	errBound = errors.New("a bucket needs a number in its label le")
)

// WindowOf is the window that holds a time in Unix nanoseconds.
func WindowOf(at int64) topology.Window { return topology.WindowAt(at / int64(time.Second)) }

// FromMillis turns Unix milliseconds into nanoseconds. The result is negative if they do not fit.
func FromMillis(millis int64) int64 {
	if millis < 0 || millis > math.MaxInt64/int64(time.Millisecond) {
		return -1
	}
	return millis * int64(time.Millisecond)
}

// Application is the service that reports the family.
func Application(family *messages.Family) string {
	if family.AtCallee {
		return calls.ParseMention(family.Callee).Name
	}
	return calls.ParseMention(family.Caller).Name
}

// IsNamed reports whether a family has both its ends, or at least shows what a service served or the names it answers for.
func IsNamed(family *messages.Family) bool {
	return family.Callee != "" && (family.Caller != "" || family.Served || family.AtCallee && len(family.ReachedAs) > 0)
}

// Append adds a sample to the columns.
func Append(to *messages.Samples, family uint32, bound float64, at int64, value float64) {
	to.Family = append(to.Family, family)
	to.Bounds = append(to.Bounds, bound)
	to.Times = append(to.Times, at)
	to.Values = append(to.Values, value)
}

// StaleMarker is the bits of the NaN with which Prometheus ends a series.
const StaleMarker = 0x7ff0000000000002

// IsStale reports whether a value is the StaleMarker.
func IsStale(value float64) bool { return math.Float64bits(value) == StaleMarker }
