package inventory_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/messages"
)

func TestEditsThatMoveAddressesAreKeptWithTheirTimes(t *testing.T) {
	const last = "10.0.0.0/24,fleet\n10.0.0.1,web\n10.0.0.2:53,dns\n10.1.0.1,first\n203.0.113.0/24,partner\n"
	names := &messages.InventoryNames{}
	for now, rows := range []string{
		"10.0.0.0/24,fleet\n10.0.0.3,job\n198.51.100.0/24,bank\n",
		"10.0.0.0/24,fleet\n10.0.0.1,web\n",
		last,
		last,
	} {
		names = inventoryOf(t, rows).NamesAfter(names, int64(now))
	}
	var got []string
	for _, handover := range names.Handovers {
		got = append(got, fmt.Sprint(handover.From, " > ", handover.To, " at ", handover.Time))
	}
	assert.Equal(t, []string{
		"fleet > dns at 2", "internet > partner at 2", "bank > internet at 1", "fleet > web at 1", "job > fleet at 1",
	}, got)
}
