package ledger

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/messages"
)

var (
	began = time.Unix(1_800_000_000, 0)
	end   = netip.MustParseAddrPort
)

// machine holds 10.0.0.1, and has guests behind interface 7.
func machine(sockets Sockets, translations ...Translation) *Host {
	return &Host{
		Addresses: map[netip.Addr]bool{netip.MustParseAddr("10.0.0.1"): true}, Broadcasts: map[netip.Addr]bool{netip.MustParseAddr("10.0.0.255"): true},
		Guests: map[int]bool{7: true}, Ephemeral: [2]uint16{32768, 60999},
		Sockets: func(uint8) Sockets { return sockets },
		Translations: func(visit func(Translation)) {
			for _, t := range translations {
				visit(t)
			}
		},
	}
}

// heard is a first sighting, in which from spoke first and sent 100 bytes, and got 10 back.
func heard(protocol uint8, from, to string) Sighting {
	tuple, sender := NewTuple(protocol, end(from), end(to))
	s := Sighting{Tuple: tuple, Start: began.Add(time.Hour), Fresh: true}
	s.Sent[sender] = Sent{Counts: Counts{100, 1}, First: true}
	s.Sent[1-sender] = Sent{Counts: Counts{10, 1}}
	return s
}

func opened(from, to string) Sighting {
	s := heard(TCP, from, to)
	s.Sent[slices.Index(s.Ends[:], end(from))].Opened = true
	return s
}

func address(bytes []byte) netip.Addr {
	parsed, _ := netip.AddrFromSlice(bytes)
	return parsed
}

// calls drains the ledger, and describes the records of those who called.
func calls(l *Ledger) string {
	var lines []string
	for _, r := range l.Drain() {
		if r.Opener == messages.Flow_END_SRC {
			line := fmt.Sprintf("%s>%s:%d far %s at %s %dB", address(r.Src), address(r.Dst), r.DstPort, address(r.FarDst), r.SeenAt, r.Bytes)
			lines = append(lines, strings.NewReplacer(" far invalid IP", "", "END_", "").Replace(line))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestWhoCalled(t *testing.T) {
	early := func(s Sighting) Sighting { s.Start = began; return s }
	const calling, called = "10.0.0.1>10.0.0.2:", "10.0.0.2>10.0.0.1:"
	for name, c := range map[string]struct {
		Sighting
		sockets Sockets
		want    string
	}{
		"a handshake outweighs a listener": {opened("10.0.0.1:80", "10.0.0.2:50000"), Sockets{end("0.0.0.0:80"): true}, calling + "50000 at SRC 100B"},
		"a listener on a high port":        {heard(TCP, "10.0.0.1:50000", "10.0.0.2:999"), Sockets{end("[::]:50000"): true}, called + "50000 at DST 10B"},
		"a listener on another address":    {heard(TCP, "10.0.0.2:80", "10.0.0.1:50000"), Sockets{end("127.0.0.1:50000"): true}, calling + "80 at SRC 10B"},
		"a listener that has closed":       {heard(TCP, "10.0.0.1:8080", "10.0.0.2:50000"), Sockets{}, ""},
		"sockets that cannot be listed":    {heard(TCP, "10.0.0.1:50000", "10.0.0.2:999"), nil, ""},
		"an old connection of others":      {heard(TCP, "10.0.0.3:50000", "10.0.0.2:80"), Sockets{}, ""},
		"a request":                        {early(heard(UDP, "10.0.0.1:50000", "10.0.0.2:53")), Sockets{}, calling + "53 at SRC 100B"},
		"a server's reply":                 {heard(UDP, "10.0.0.1:53", "10.0.0.2:50000"), Sockets{end("0.0.0.0:53"): true}, called + "53 at DST 10B"},
		"a reply to a connected socket":    {heard(UDP, "10.0.0.2:60000", "10.0.0.1:50000"), Sockets{end("10.0.0.1:50000"): false}, calling + "60000 at SRC 10B"},
		"what may be a reply":              {heard(UDP, "10.0.0.2:53", "10.0.0.1:50000"), Sockets{}, ""},
		"a request from a low port":        {heard(UDP, "10.0.0.2:700", "10.0.0.1:2049"), Sockets{end("0.0.0.0:2049"): true}, called + "2049 at DST 100B"},
		"equal ports":                      {heard(UDP, "10.0.0.1:123", "10.0.0.2:123"), Sockets{end("0.0.0.0:123"): true}, calling + "123 at SRC 100B"},
		"equal ports, just after start":    {early(heard(UDP, "10.0.0.2:123", "10.0.0.1:123")), Sockets{end("0.0.0.0:123"): true}, ""},
		"a broadcast":                      {heard(UDP, "10.0.0.1:50000", "10.0.0.255:137"), Sockets{}, ""},
	} {
		l := New("host", "", began, 10)
		l.Add([]Sighting{c.Sighting}, machine(c.sockets))
		assert.Equal(t, c.want, calls(l), name)
	}
}

func TestAnUndecidedConnectionKeepsBothPorts(t *testing.T) {
	l := New("host", "eu", began, 10)
	l.Add([]Sighting{heard(TCP, "10.0.0.3:50000", "10.0.0.2:80")}, machine(nil))
	records := l.Drain()
	assert.Len(t, records, 2)
	for _, r := range records {
		assert.ElementsMatch(t, []uint32{80, 50000}, []uint32{r.SrcPort, r.DstPort})
		assert.Equal(t, "host 10.0.0.2 10.0.0.3", r.Observer)
		assert.Equal(t, "eu", r.Network)
	}
}

func TestCallsBetweenGuestsAllStandAtTheCaller(t *testing.T) {
	l := New("host", "", began, 10)
	sightings := []Sighting{opened("10.2.0.4:40000", "10.2.0.5:80"), opened("10.2.0.6:40000", "10.2.0.5:80")}
	for i := range sightings {
		sightings[i].Sent[0].ArrivedOn = 7
		sightings[i].Sent[1].ArrivedOn = 7
	}
	l.Add(sightings, machine(nil))
	assert.Equal(t, "10.2.0.4>10.2.0.5:80 at SRC 100B; 10.2.0.6>10.2.0.5:80 at SRC 100B", calls(l))
}

func TestOnlyAnEndBehindAGuestsInterfaceIsReportedAsAGuest(t *testing.T) {
	for _, guest := range []bool{false, true} {
		l := New("host", "", began, 10)
		call := opened("10.0.0.1:40000", "10.3.0.5:80")
		if guest {
			call = opened("10.2.0.4:40000", "10.3.0.5:80")
			call.Sent[0].ArrivedOn = 7
		}
		l.Add([]Sighting{call}, machine(nil))
		records := l.Drain()
		assert.Len(t, records, 2)
		for _, record := range records {
			assert.Equal(t, guest, record.Guest)
		}
	}
}

func TestTheCallerIsRememberedOverSilenceUntilTheTupleIsReopened(t *testing.T) {
	l := New("host", "", began, 10)
	h := machine(nil)
	l.Add([]Sighting{opened("10.0.0.3:999", "10.0.0.2:50000")}, h)
	l.Add([]Sighting{heard(TCP, "10.0.0.2:50000", "10.0.0.3:999")}, h)
	assert.Equal(t, "10.0.0.3>10.0.0.2:50000 at UNSPECIFIED 110B", calls(l))
	l.Add([]Sighting{opened("10.0.0.2:50000", "10.0.0.3:999")}, h)
	assert.Equal(t, "10.0.0.2>10.0.0.3:999 at UNSPECIFIED 100B", calls(l))
}

func TestManyConnectionsAreOneSumInBoundedMemory(t *testing.T) {
	l := New("host", "", began, 10)
	h := machine(nil)
	for port := range 1000 {
		l.Add([]Sighting{opened(fmt.Sprint("10.0.0.1:", 40000+port), "10.0.0.2:80")}, h)
	}
	assert.Equal(t, "10.0.0.1>10.0.0.2:80 at SRC 100000B", calls(l))
	assert.LessOrEqual(t, len(l.memory.recent)+len(l.memory.older), 20)
}

func translation(caller, dialled, source, callee string) Translation {
	return Translation{end(caller), end(dialled), end(source), end(callee), TCP}
}

// Whichever of its tuples the interfaces see, in whichever readings, a connection counts once.
func TestATranslatedConnectionCountsOnce(t *testing.T) {
	cases := map[string]Translation{
		"10.2.0.5>10.0.0.1:443 far 8.8.8.8 at SRC":    translation("10.2.0.5:40000", "8.8.8.8:443", "10.0.0.1:1234", "8.8.8.8:443"),
		"10.2.0.5>10.96.0.1:8080 far 10.2.0.6 at SRC": translation("10.2.0.5:40000", "10.96.0.1:80", "10.0.0.1:1234", "10.2.0.6:8080"),
		"10.0.0.1>10.96.0.1:8080 far 10.2.0.6 at SRC": translation("10.0.0.1:40000", "10.96.0.1:80", "10.0.0.1:40000", "10.2.0.6:8080"),
		"10.0.0.2>10.0.0.1:80 at DST":                 translation("10.0.0.2:40000", "10.0.0.1:80", "10.0.0.2:40000", "127.0.0.1:8080"),
		"10.2.0.5>8.8.8.8:80 at UNSPECIFIED":          translation("10.2.0.5:40000", "8.8.8.8:80", "10.2.0.5:40000", "10.0.0.1:3128"),
	}
	for want, known := range cases {
		rapid.Check(t, func(t *rapid.T) {
			l := New("host", "", began, 10)
			legs := known.legs()
			var sightings []Sighting
			for _, ends := range rapid.SliceOfNDistinct(rapid.SampledFrom(legs[:]), 1, 2, rapid.ID).Draw(t, "legs") {
				sightings = append(sightings, opened(ends[0].String(), ends[1].String()))
			}
			cut := rapid.IntRange(0, len(sightings)).Draw(t, "cut")
			l.Add(sightings[:cut], machine(nil, known))
			l.Add(sightings[cut:], machine(nil, known))
			assert.Equal(t, want+" 100B", calls(l))
		})
	}
}

func TestATranslationOutlivesConntrackButNotItsConnection(t *testing.T) {
	const from, to = "10.2.0.5:40000", "10.96.0.1:80"
	l := New("host", "", began, 10)
	l.Add([]Sighting{opened(from, to)}, machine(nil, translation(from, to, from, "10.2.0.6:80")))
	l.Add([]Sighting{heard(TCP, from, to)}, machine(nil))
	l.Add([]Sighting{opened(from, to)}, machine(nil, translation(from, to, from, "10.2.0.7:80")))
	l.Add([]Sighting{opened(from, to)}, machine(nil))
	assert.Equal(t, "10.2.0.5>10.96.0.1:80 at UNSPECIFIED 100B; 10.2.0.5>10.96.0.1:80 far 10.2.0.6 at SRC 200B; 10.2.0.5>10.96.0.1:80 far 10.2.0.7 at SRC 100B", calls(l))
}
