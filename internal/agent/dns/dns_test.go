package dns_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/svcmap/svcmap/internal/agent/dns"
	"github.com/svcmap/svcmap/internal/agent/ledger"
)

var start = time.Unix(1_800_000_000, 0)

// answer gives the address to an alias of the name.
func answer(t require.TestingT, name string, address netip.Addr) []byte {
	header := dnsmessage.ResourceHeader{Name: dnsmessage.MustNewName("edge.cdn.example."), Class: dnsmessage.ClassINET}
	message, err := (&dnsmessage.Message{
		Header:    dnsmessage.Header{Response: true},
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA}},
		Answers:   []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: address.As4()}}},
	}).Pack()
	require.NoError(t, err)
	return message
}

func TestASharedAddressHasTheNameLastAskedFor(t *testing.T) {
	shared := netip.MustParseAddr("203.0.113.1")
	book := dns.NewBook()
	book.Read(answer(t, "One.example.", shared), start)
	book.Read(answer(t, "two.example.", shared), start.Add(time.Minute))
	assert.Equal(t, "one.example", book.NameOf(shared, start.Add(time.Second)))
	assert.Equal(t, "two.example", book.NameOf(shared, start.Add(time.Hour)))
	assert.Empty(t, book.TakePrivate())
}

func TestAPrivateAddressIsToldWhileItIsUsed(t *testing.T) {
	private := netip.MustParseAddr("10.0.0.1")
	book := dns.NewBook()
	book.Read(answer(t, "db.corp.", private), start)
	assert.Equal(t, []ledger.Answer{{Name: "db.corp", Address: private}}, book.TakePrivate())
	assert.Empty(t, book.TakePrivate())
	book.NameOf(private, start.Add(24*time.Hour))
	assert.Len(t, book.TakePrivate(), 1)
}

func FuzzRead(f *testing.F) {
	f.Add(answer(f, "db.corp.", netip.MustParseAddr("10.0.0.1")))
	f.Fuzz(func(t *testing.T, message []byte) {
		book := dns.NewBook()
		book.Read(message, start)
		for _, answer := range book.TakePrivate() {
			assert.Regexp(t, `^[!-~]+$`, answer.Name)
		}
	})
}
