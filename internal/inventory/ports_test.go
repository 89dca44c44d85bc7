package inventory_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/messages"
)

func inventoryOf(t *testing.T, rows string) *inventory.Inventory {
	inv, err := inventory.Parse("inventory.csv", []byte("address,service\n"+rows))
	require.NoError(t, err)
	return inv
}

func TestAPortComesBeforeTheLongestPrefix(t *testing.T) {
	inv := inventoryOf(t, "10.0.0.1,host\n10.0.0.0/24:5432,fleet\n10.0.0.2:5432,own\n[fd00::1]:80,six\nDB.Example.:5432 db2.example,db\n")
	for socket, want := range map[string]string{
		"10.0.0.1:80": "host", "10.0.0.1:5432": "fleet", "10.0.0.2:5432": "own", "10.0.0.2:80": "", "[fd00::1]:80": "six",
	} {
		assert.Equal(t, want, nameOf(inv.LookupSocket(netip.MustParseAddrPort(socket), 1)), socket)
	}
	assert.Equal(t, []string{"db.example:5432", "db2.example"}, inv.Service("db").Aliases)
}

func TestAMistypedAddressIsNoDNSName(t *testing.T) {
	for rows, message := range map[string]string{
		"10.0.0,a": "not an IP", "10.0.0.256:80,a": "not an IP", "database,a": "not an IP", "10.0.0.1:0,a": "not a port",
		"10.0.0.1:80,a\n10.0.0.1:80,b": `held by "b" here and by "a"`,
	} {
		_, err := inventory.Parse("inventory.csv", []byte("address,service\n"+rows+"\n"))
		assert.ErrorContains(t, err, message, rows)
	}
}

func TestOnlyASlipIsCorrected(t *testing.T) {
	names := &messages.InventoryNames{}
	for _, rows := range []string{
		"10.0.0.1,chekout\n10.0.0.2,web1\n10.0.0.3,cart\n10.0.0.4,paymnts\n",
		"10.0.0.1,checkoutt\n10.0.0.2,web2\n10.0.0.3,search\n10.0.0.5,payments\n",
		"10.0.0.1,checkout\n",
	} {
		names = inventoryOf(t, rows).NamesAfter(names, 0)
	}
	assert.Equal(t, map[string]string{"chekout": "checkout", "checkoutt": "checkout"}, names.Corrections)
	assert.NotContains(t, inventoryOf(t, "10.0.0.1,checkout\n10.0.0.9,chekout\n").NamesAfter(names, 0).Corrections, "chekout")
}
