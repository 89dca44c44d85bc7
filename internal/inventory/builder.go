package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/svcmap/svcmap/internal/inventory/backstage"
	"github.com/svcmap/svcmap/internal/inventory/kube"
)

// origin is a line of a file. Line 0 is the file as a whole.
type origin struct{ file, line uint32 }

// builder gathers the rows of all files, and then settles them into an Inventory.
type builder struct {
	inv   *Inventory
	files []File
	// at is where reading has got to.
	at     origin
	drafts map[string]*draft
	// latest saves most lookups in drafts, since a service's rows tend to stand together.
	latest  *draft
	aliases map[string]declared[string]
	// holderKeys[i] describes holder i. The holders are made last, when kinds and ports are known.
	holderKeys []holderKey
	// laterHolders are those beyond each service's firstHolders.
	laterHolders map[holderKey]uint32
	interfaces   []networkInterface
	// addressed and strayAddress catch a file whose address column is misnamed, and so would name nothing.
	addressed    bool
	strayAddress error

	// clusters holds a cluster for each network, and objects what is to go into them.
	clusters  map[string]*kube.Cluster
	objects   []listedObject
	manifests manifestFile
}

type holderKey struct {
	service       *draft
	zone, network string
}

func newBuilder(files []File) *builder {
	// Growing the index costs more than filling it. The bound keeps blank lines from reserving much.
	rows := 0
	for _, file := range files {
		rows += min(bytes.Count(file.Content, []byte("\n")), bytes.Count(file.Content, []byte("."))/3, 1<<20)
	}
	return &builder{
		inv: &Inventory{
			index:    index{groups4: make(map[uint64]uint32, rows), groups6: map[key6]uint32{}, claims: make([]claim, 0, rows)},
			networks: map[string]networkID{},
			blocks:   map[block]struct{}{},
			aliases:  map[string]bool{},
			monitors: map[string]bool{},
			catalog:  &backstage.Catalog{},
		},
		files:        files,
		clusters:     map[string]*kube.Cluster{},
		drafts:       map[string]*draft{},
		aliases:      map[string]declared[string]{},
		laterHolders: map[holderKey]uint32{},
	}
}

func (b *builder) place(at origin) string {
	if at.line == 0 {
		return b.files[at.file].Name
	}
	return fmt.Sprintf("%s:%d", b.files[at.file].Name, at.line)
}

func (b *builder) errorAt(at origin, err error) error {
	return fmt.Errorf("inventory %s: %w", b.place(at), err)
}

// add takes one hand-written row.
func (b *builder) add(r *row) error {
	switch {
	case r.given == 0:
		return nil
	case r.service == "":
		return errors.New(`the row has no "service"`)
	case r.until < r.from:
		return fmt.Errorf("until (%s) is before from (%s)", formatTime(r.until), formatTime(r.from))
	}
	d := b.draftOf(r.service)
	if err := b.describe(d, r); err != nil {
		return err
	}
	if !r.has(addressField) {
		b.noteStrayAddress(r)
		return nil
	}
	b.addressed = true
	if r.from == r.until { // held for less than a second, so at the start of no flow
		return nil
	}
	c := claim{span: r.span, holder: b.holderOf(d, r.zone(), r.network), network: b.networkOf(r.network), origin: b.at}
	for _, prefix := range r.prefixes {
		b.claim(prefix, c)
	}
	for _, at := range r.listeners {
		if err := b.claimPort(at, c); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) noteStrayAddress(r *row) {
	for _, p := range r.properties {
		if _, err := parsePrefix(p.value); err == nil && b.strayAddress == nil {
			b.strayAddress = b.errorAt(b.at, fmt.Errorf(`no row has an "address", but %s holds one; rename it`, quote(p.name)))
		}
	}
}

func (b *builder) claim(prefix netip.Prefix, c claim) {
	c.group = b.inv.groupOf(prefix)
	b.inv.claims = append(b.inv.claims, c)
	if c.network != noNetwork {
		b.inv.blocks[blockOf(c.network, prefix.Addr(), uint8(prefix.Bits()))] = struct{}{}
	}
}

func (b *builder) networkOf(name string) networkID {
	if name == "" {
		return noNetwork
	}
	return numberOf(b.inv.networks, name, networkID(len(b.inv.networks)+1))
}

func (b *builder) draftOf(name string) *draft {
	if b.latest != nil && b.latest.Name == name {
		return b.latest
	}
	d := b.drafts[name]
	if d == nil {
		d = &draft{Service: Service{Name: strings.Clone(name)}}
		b.drafts[d.Name] = d
		d.anywhere = b.newHolder(holderKey{service: d})
	}
	b.latest = d
	return d
}

func (b *builder) holderOf(d *draft, zone, network string) uint32 {
	if zone == "" && network == "" {
		return d.anywhere
	}
	key := holderKey{d, zone, network}
	for _, id := range d.firstHolders {
		if b.holderKeys[id] == key {
			return id
		}
	}
	if id, found := b.laterHolders[key]; found {
		return id
	}
	id := b.newHolder(key)
	if len(d.firstHolders) < scanLimit {
		d.firstHolders = append(d.firstHolders, id)
	} else {
		b.laterHolders[key] = id
	}
	d.addProperty(property{zoneProperty, zone})
	d.addProperty(property{networkProperty, network})
	return id
}

func (b *builder) newHolder(key holderKey) uint32 {
	b.holderKeys = append(b.holderKeys, key)
	return uint32(len(b.holderKeys) - 1)
}
