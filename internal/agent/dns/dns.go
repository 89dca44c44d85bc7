// Package dns remembers the names for which addresses were given.
package dns

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/svcmap/svcmap/internal/agent/ledger"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

const (
	keptAddresses = 1 << 16
	// keptTurns is how many changes of name are kept for an address, which a CDN shares among many.
	keptTurns = 8
	// slack is how much later than its packet an answer may be read.
	slack = 50 * time.Millisecond
)

// Book is safe for concurrent use.
type Book struct {
	mutex sync.Mutex
	// turns holds each address's names, the latest last. Programs use an address long after its time to live.
	turns   *lru.Cache[netip.Addr, []turn]
	private map[ledger.Answer]bool
}

type turn struct {
	name  string
	since time.Time
}

// NewBook returns an empty one.
func NewBook() *Book {
	turns, _ := lru.New[netip.Addr, []turn](keptAddresses) // it fails only for a size below 1
	return &Book{turns: turns, private: map[ledger.Answer]bool{}}
}

// Read takes the addresses of an answer under the name that was asked for, whatever aliases lie between.
func (b *Book) Read(message []byte, now time.Time) {
	var answer dnsmessage.Message
	if answer.Unpack(message) != nil || !answer.Response || len(answer.Questions) != 1 {
		return
	}
	name := strings.ToLower(strings.TrimSuffix(answer.Questions[0].Name.String(), "."))
	if name == "" || strings.ContainsFunc(name, func(char rune) bool { return char <= ' ' || char > '~' }) {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, record := range answer.Answers {
		switch body := record.Body.(type) {
		case *dnsmessage.AResource:
			b.add(name, netip.AddrFrom4(body.A), now)
		case *dnsmessage.AAAAResource:
			b.add(name, netip.AddrFrom16(body.AAAA).Unmap(), now)
		}
	}
}

func (b *Book) add(name string, address netip.Addr, now time.Time) {
	turns, _ := b.turns.Get(address)
	if len(turns) == 0 || turns[len(turns)-1].name != name {
		b.turns.Add(address, append(turns[len(turns)/keptTurns:], turn{name, now}))
	}
	b.notePrivate(name, address)
}

func (b *Book) notePrivate(name string, address netip.Addr) {
	if !topology.IsPublic(address) && address.IsGlobalUnicast() && len(b.private) < keptAddresses {
		b.private[ledger.Answer{Name: name, Address: address}] = true
	}
}

// NameOf implements ledger.Hosts.
func (b *Book) NameOf(address netip.Addr, at time.Time) string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	turns, _ := b.turns.Get(address)
	if len(turns) == 0 {
		return ""
	}
	name := turns[0].name
	for _, t := range slices.Backward(turns) {
		if t.since.Before(at.Add(slack)) {
			name = t.name
			break
		}
	}
	b.notePrivate(name, address)
	return name
}

// TakePrivate returns the names of the private addresses that have been given or called since it last did.
func (b *Book) TakePrivate() (answers []ledger.Answer) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for answer := range b.private {
		answers = append(answers, answer)
	}
	clear(b.private)
	return answers
}
