package cluster

import (
	"fmt"

	"github.com/svcmap/svcmap/cluster/internal/transport"
)

// ErrUnavailable is wrapped by every failure of the cluster itself. The message was handled once or not at all, and
// asking again later may succeed.
var ErrUnavailable = transport.ErrUnavailable

var (
	errViewChanged = fmt.Errorf("%w: the membership changed", ErrUnavailable)
	errRefused     = fmt.Errorf("%w: a member has another view of the membership", ErrUnavailable)
	errDisputed    = fmt.Errorf("%w, and is in the cluster", errRefused)
	errNoMembers   = fmt.Errorf("%w: this member sees no members", ErrUnavailable)
)

func unknownKind(kind string) error { return fmt.Errorf("no actor kind %q is registered", kind) }

func failAll(count int, err error) []Result {
	results := make([]Result, count)
	for i := range results {
		results[i].Err = err
	}
	return results
}
