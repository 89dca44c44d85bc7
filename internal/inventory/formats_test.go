package inventory_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/inventory"
)

const (
	cleanCSV = `address,service,kind,ports,routes,aliases,owner,tier
10.0.0.1,web,,80 443,,www,shop,1.10
10.0.0.2,web,,,,,café,
10.0.0.9,lb,load_balancer,,443=web,,,
,007,queue,,,,,
`
	cleanYAML = `# Who is who, service, owner
common: &common {service: web}
services:
  - <<: *common
    address: [10.0.0.1, 10.0.0.2]
    ports: [80, 443]
    aliases: www
    until: null
    properties: {owner: [shop, café], tier: 1.10}
  - {address: 10.0.0.9, service: lb, kind: load_balancer, routes: {443: web}}
---
service: 007
kind: queue
`
	cleanJSON = `[
{"address": "10.0.0.1, 10.0.0.2", "service": "web", "ports": [443, "80"], "aliases": ["www"], "owner": ["shop", "café"], "tier": 1.10},
{"address": "10.0.0.9", "service": "lb", "kind": "load_balancer", "routes": ["443=web"], "from": null},
{"service": "007", "kind": "queue"}
]`
)

func TestEverySpellingGivesTheSameInventory(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanCSV)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"CSV":         cleanCSV,
		"YAML":        cleanYAML,
		"JSON":        cleanJSON,
		"wrapped":     `{"version": 1, "data": {"Services": ` + cleanJSON + `}}`,
		"JSON lines":  strings.ReplaceAll(strings.Trim(cleanJSON, "[]"), "},\n", "}\n"),
		"JSON BOM":    "\ufeff" + cleanJSON,
		"BOM":         "\ufeff" + cleanCSV,
		"UTF-16":      utf16,
		"CRLF":        strings.ReplaceAll(cleanCSV, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(cleanCSV, "\n", "\r"),
		"semicolons":  "sep=;\n" + strings.ReplaceAll(cleanCSV, ",", ";"),
		"tabs":        strings.ReplaceAll(cleanCSV, ",", "\t"),
		"spaces":      strings.ReplaceAll(cleanCSV, ",", " , "),
		"title":       "Hosts, by team\nExported: today\n\n" + cleanCSV,
		"empty rows":  strings.ReplaceAll(cleanCSV, "\n", "\n\n,,,\n# note\n"),
		"joined":      cleanCSV + cleanCSV,
		"short rows":  strings.ReplaceAll(cleanCSV, ",,,\n", "\n"),
		"long rows":   strings.ReplaceAll(cleanCSV, "\n", ",,\n"),
		"other words": strings.NewReplacer("address,service", "IP Address,SERVICE", "load_b", "Load B", "80 443", `"80, 443.0"`, "=", " = ").Replace(cleanCSV),
	} {
		t.Run(name, func(t *testing.T) {
			inv := parse(t, content)
			assert.Equal(t, []*inventory.Service{
				{Name: "007", Kind: topology.Queue, Properties: map[string][]string{}},
				{Name: "lb", Kind: topology.LoadBalancer, Routes: map[uint16]string{443: "web"}, Properties: map[string][]string{}},
				{Name: "web", Aliases: []string{"www"}, Properties: map[string][]string{"owner": {"café", "shop"}, "tier": {"1.10"}}},
			}, inv.Services())
			assert.Equal(t, &inventory.Holder{Service: "web", Ports: []uint16{80, 443}}, holder(inv, "10.0.0.2", ""))
			assert.Nil(t, inv.Service("absent"))
		})
	}
}

func TestTimes(t *testing.T) {
	const day, afternoon = 1769817600, 1769817600 + 14*3600 + 5*60 // 2026-01-31
	for want, spellings := range map[int64][]string{
		day: {"2026-01-31", "2026/1/31", "20260131", "31.01.2026", "1/31/2026", "31-Jan-2026", "January 31st, 2026", "Sat, 31 Jan 2026", "1769817600", "1769817600000"},
		afternoon: {
			"2026-01-31T14:05:00Z", "2026-01-31t14:05:00.250z", "2026-01-31 14:05", "2026-01-31 15:05:00+01", "2026-01-31T09:05:00-0500",
			"1/31/2026 2:05 pm", "Sat, 31 Jan 2026 14:05:00 GMT", "2026-01-31 14:05:00 +0000 UTC", "20260131140500",
		},
		1767225600: {"01/01/2026"},
	} {
		for _, spelling := range spellings {
			_, from, _ := parse(t, "address,service,from\n10.0.0.1,web,\""+spelling+`"`).Lookup(netip.MustParseAddr("10.0.0.1"), "", 1<<40)
			assert.Equal(t, want, from, spelling)
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	bomb := "a: &a [x,x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b]\n" +
		"d: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c]\ne: &e [*d,*d,*d,*d,*d,*d,*d,*d,*d]\nservice: web\n"
	for _, c := range [][2]string{
		{"address,service\n10.0.0.1,a\n\n10.0.0.1,b", `f:4: 10.0.0.1 is held by "b" here and by "a" at f:2`},
		{"address,service,network,from\n10.0.0.0/8,a,n,\n10.0.0.0/8,b,n,2026-01-01", `f:3: 10.0.0.0/8 in "n" is held by "b" here and by "a" at f:2, on 2026-01-01`},
		{"service,kind\na,queue\na,service", `f:3: "a" has the kind service here, but queue at f:2`},
		{"service,routes\nlb,80=a\nlb,80=b", `f:3: port 80 of "lb" is routed to "b" here, but to "a" at f:2`},
		{"service,kind,routes\na,,80=b\na,queue,", `f:2: "a" has routes, but its kind is queue at f:3`},
		{"service,aliases\na,x\nb,x", `f:3: "x" is an alias of "b" here, but of "a" at f:2`},
		{"service,from,until\na,2026-02-01,2026-01-01", "f:2: until (2026-01-01T00:00:00Z) is before from"},
		{"service,from\na,01/02/2026", "write 2026-02-01 or 2026-01-02"},
		{"service,from\na,1/2/26", "two digits"},
		{"service,from\na,46023", "not a time"},
		{"service,from\na,2026-02-30", "not a time"},
		{"service,from\na,2026-01-01 10:00 CST", "not a time"},
		{"address,service\n10.0.0.1,Internet", "reserved"},
		{"address,service\n10.0.0.1,a\x1b[2J", `f:2: service "a\x1b[2J": the name has a control character`},
		{"address,service\n10.0.0.1,", `f:2: the row has no "service"`},
		{"address,service\n10.0.0.256,a", "not an IP address"},
		{"address,service\n10.0.0.5/24,a", "10.0.0.5 for the one address or 10.0.0.0/24"},
		{"host_addr,service\n10.0.0.1,a", `f:2: no row has an "address", but "host_addr" holds one`},
		{"service,kind\na,router", "not one of [service database"},
		{"service,ports\na,70000", "not a port"},
		{"service,ports\na,80,443", `f:2: "443" is in column 3`},
		{"service,routes\na,80", "LISTENER_PORT=SERVICE"},
		{"service,owner\na,\"open\nb,c", "f:2: extraneous or missing"},
		{"service,owner\na,caf\xe9", "f:2: this is not UTF-8"},
		{"10.0.0.1,web\n", "no CSV header"},
		{" \n", "empty"},
		{"// hosts\n[]", "no comments"},
		{"[\n{\"service\": \"a\"},\n{\"service\": [\"a\", \"b\"]}]", "f:3: service \"b\": the row already has one"},
		{`{"services": [{"service": "a"}`, "cut short"},
		{"[\n{\"service\": a}]", "f:2: bad JSON"},
		{`{"Reservations": []}`, "expected a list"},
		{strings.Repeat("[", 100000), "bad JSON"},
		{"- service: a\n- service: b\n  ports: x", "f:2: ports"},
		{"- service: a\n  service: b", "twice"},
		{"- service: a\n  x: &x [*x]", "contains itself"},
		{"- service: a\n  x: " + strings.Repeat("[", 17) + strings.Repeat("]", 17), "nested too deeply"},
		{bomb, "anchors expand too far"},
	} {
		_, err := inventory.Parse("f", []byte(c[0]))
		assert.ErrorContains(t, err, c[1])
	}
}

func TestLoad(t *testing.T) {
	empty, err := inventory.Load()
	require.NoError(t, err)
	assert.Nil(t, holder(empty, "10.0.0.1", ""))

	first := filepath.Join(t.TempDir(), "a.csv")
	second := filepath.Join(t.TempDir(), "b.yaml")
	require.NoError(t, os.WriteFile(first, []byte(cleanCSV), 0o600))
	_, err = inventory.Load(first, second)
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(second, []byte("- {address: 10.0.0.1, service: rival}"), 0o600))
	_, err = inventory.Load(first, second)
	require.ErrorContains(t, err, second+`:1: 10.0.0.1 is held by "rival" here and by "web" at `+first+":2")

	require.NoError(t, os.Truncate(first, inventory.MaxFileSize+1))
	_, err = inventory.Load(first)
	require.ErrorContains(t, err, "larger than 256 MiB")
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		shopYAML, catalogYAML, kubeList(podJSON("a", "10.0.0.1", 1, "")), cleanCSV, cleanYAML, cleanJSON, "address,service,network,from\n10.0.0.0/8,a,n,1/31/2026 2:05 pm\n::1,b,,",
		listing(eni("eni-1", "vpc-a", "10.0.0.1", `"Description": "ELB app/web/1", "Association": {"PublicIp": "203.0.113.1"}`)),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		inv, err := inventory.Parse("fuzz", content)
		if err != nil {
			require.NotContains(t, err.Error(), "\x1b")
			return
		}
		for _, service := range inv.Services() {
			require.NotEmpty(t, service.Name)
			require.Same(t, service, inv.Service(service.Name))
		}
		if h := holder(inv, "10.0.0.1", ""); h != nil {
			require.Equal(t, h.Kind, inv.Service(h.Service).Kind)
			require.Contains(t, inv.HoldersOf(netip.MustParseAddr("10.0.0.1")), h.Service)
		}
	})
}
