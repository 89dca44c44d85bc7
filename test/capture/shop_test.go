//go:build linux

package capture_test

import (
	"context"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/capture/lab"
)

func TestAShopsMapHasExactlyItsTrueEdges(t *testing.T) {
	s := newSite(t, `10.1.0.11,web,
10.1.0.12,mobile,
10.1.0.13,billing,
10.1.0.20,haproxy,load_balancer
10.1.0.30,shop,
10.1.0.40,orders,database
10.1.0.1 203.0.113.1,gateway,nat_gateway
203.0.113.9,bank,
`)
	s.serve()
	web := s.machine("10.1.0.11/24")
	mobile := s.machine("10.1.0.12/24")
	billing := s.machine("10.1.0.13/24")
	balancer := s.machine("10.1.0.20/24")
	shop := s.machine("10.1.0.30/24")
	orders := s.machine("10.1.0.40/24")
	gateway := s.machine("10.1.0.1/24")
	bank := lab.New(t)
	gateway.Wire("wan", bank, "eth0")
	gateway.Address("wan", "203.0.113.1/24")
	bank.Address("eth0", "203.0.113.9/24", "203.0.113.10/24")
	masquerade(gateway, "wan")
	billing.Run("ip route add default via 10.1.0.1")

	startNginx(t, shop, "10.1.0.30:18000")
	startHAProxy(t, balancer, "10.1.0.20:18080", "10.1.0.30:18000")
	startPostgres(t, orders, "10.1.0.40", "15432")
	bank.Serve(":18443", lab.Echo)
	s.watch(web, mobile, billing, balancer, shop, orders, gateway, bank)

	for client, pages := range map[*lab.Machine]int{web: 20, mobile: 7} {
		for range pages {
			get(t, client, "http://10.1.0.20:18080/page")
		}
	}
	queryPostgres(t, shop, "postgres://svcmap@10.1.0.40:15432/postgres?sslmode=disable")
	toBank := call(t, billing, "203.0.113.9:18443")
	toInternet := call(t, billing, "203.0.113.10:18443")

	found := s.finish()
	want := map[string]uint64{
		"web > shop [18000] via [haproxy]":         web.Carried("eth0"),
		"mobile > shop [18000] via [haproxy]":      mobile.Carried("eth0"),
		"shop > orders [15432]":                    orders.Carried("eth0"),
		"billing > bank [18443] via [gateway]":     toBank,
		"billing > internet [18443] via [gateway]": toInternet,
	}
	found.match(t, want)
	for name, counted := range want {
		t.Logf("%s: %d bytes on the map, %d on the interface", name, found[name].Bytes, counted)
	}
	hop := s.edges(t, "&hops=true")["haproxy > shop [18000]"]
	assert.InEpsilon(t, shop.Carried("eth0")-orders.Carried("eth0"), hop.Bytes, 0.02)
}

func masquerade(m *lab.Machine, outside string) {
	m.Set("ipv4/ip_forward", "1")
	m.Run("nft add table inet out { chain leaving { type nat hook postrouting priority srcnat ; oifname " + outside + " masquerade ; } ; }")
}

func queryPostgres(t *testing.T, from *lab.Machine, url string) {
	config, err := pgx.ParseConfig(url)
	require.NoError(t, err)
	config.DialFunc = func(_ context.Context, network, address string) (net.Conn, error) {
		return lab.On(from, func() (net.Conn, error) { return net.Dial(network, address) })
	}
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	for range 10 {
		var text string
		require.NoError(t, conn.QueryRow(t.Context(), "SELECT repeat('order', 50000)").Scan(&text))
	}
	require.NoError(t, conn.Close(t.Context()))
}
