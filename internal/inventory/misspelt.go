package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/svcmap/svcmap/internal/base/spelling"
)

// maxStrayRoutes bounds the work, since each is compared with every name.
const maxStrayRoutes = 100

// MisspeltRoutes describes the routes whose backend is not listed, though a service with a similar name is. They are no
// error, because records and live inventories name services too.
func (inv *Inventory) MisspeltRoutes() (doubts []string) {
	names := func(yield func(string) bool) {
		for _, service := range inv.Services() {
			if !service.Kind.Intermediary() && !yield(service.Name) {
				return
			}
		}
	}
	stray := 0
	for _, service := range inv.Services() {
		if len(service.Routes) == 0 {
			continue
		}
		for _, port := range slices.Sorted(maps.Keys(service.Routes)) {
			backend := service.Routes[port]
			if inv.Service(backend) != nil || stray == maxStrayRoutes {
				continue
			}
			stray++
			if hint := spelling.Hint(spelling.Suggest(backend, names)); hint != "" {
				const doubt = "%s routes port %d to %s, which is not listed%s"
				doubts = append(doubts, fmt.Sprintf(doubt, service.Name, port, backend, hint))
			}
		}
	}
	return doubts
}
