package history

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/inventory"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const filesLease = "files"

// files is how members agree on one set of files: the set that was last changed, or started with, on any of them.
type files struct {
	own       []inventory.File
	ownDigest []byte
	parsed    *inventory.Inventory
	// announced is set once the store has had own.
	announced bool
	// base is the inventory of the files in use, whose digest is inUse. Those of refused could not be read.
	base           *inventory.Inventory
	inUse, refused []byte
	refusal        error
}

// SetFiles gives this member's files, and their inventory. They count from the next step.
func (k *Keeper) SetFiles(content []inventory.File, inv *inventory.Inventory) {
	k.own, k.ownDigest, k.parsed, k.announced = content, nil, inv, false
	if len(content) > 0 {
		digest := inventory.Fingerprint(content).Bytes()
		k.ownDigest = digest[:]
	}
	if !k.Shared {
		k.own = nil
	}
}

func (k *Keeper) shareFiles(ctx context.Context) error {
	if !k.Shared {
		k.useFiles(k.ownDigest, k.parsed)
		return nil
	}
	if err := k.offerFiles(ctx); err != nil {
		return err
	}
	switch digest := k.leaseOf(filesLease).Digest; {
	case bytes.Equal(digest, k.ownDigest):
		k.useFiles(digest, k.parsed)
	case bytes.Equal(digest, k.refused):
		return k.refusal
	case !bytes.Equal(digest, k.inUse):
		return k.adoptFiles(ctx)
	}
	return nil
}

// offerFiles writes this member's files if they are new, or if no member that has the stored ones is left.
func (k *Keeper) offerFiles(ctx context.Context) (err error) {
	l, next, batch := k.leaseOf(filesLease), k.newLease(), sinks.Batch{}
	next.Digest = k.ownDigest
	switch same := bytes.Equal(l.Digest, k.ownDigest); {
	case k.ownDigest == nil && l.stored != nil && k.age(l) >= abandonAfter:
		next, batch.Deletes = nil, []sinks.Range{sinks.Only([]byte(filesKey))}
	case k.ownDigest == nil, same && k.age(l) < renewAfter, !same && k.announced && k.age(l) < takeOverAfter:
		k.announced = true
		return nil
	case !same:
		m := &messages.InventoryFiles{}
		for _, file := range k.own {
			m.Names, m.Contents = append(m.Names, strings.ToValidUTF8(file.Name, "?")), append(m.Contents, file.Content)
		}
		batch.Puts = []sinks.Entry{{Key: []byte(filesKey)}}
		if batch.Puts[0].Value, err = proto.Marshal(m); err != nil {
			return err
		}
	}
	err = k.writeWithLease(ctx, filesLease, next, batch)
	k.announced = k.announced || err == nil
	return err
}

func (k *Keeper) adoptFiles(ctx context.Context) error {
	values, err := k.Store.Get(ctx, namespace, id, []byte(filesKey))
	m := &messages.InventoryFiles{}
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(values[0], m); err != nil {
		return err
	}
	content := make([]inventory.File, min(len(m.Names), len(m.Contents)))
	for i := range content {
		content[i] = inventory.File{Name: m.Names[i], Content: m.Contents[i]}
	}
	digest := inventory.Fingerprint(content).Bytes()
	inv, err := inventory.Combine(content...)
	if err != nil {
		k.refused, k.refusal = digest[:], fmt.Errorf("the files of another member: %w", err)
		return k.refusal
	}
	k.useFiles(digest[:], inv)
	return nil
}

func (k *Keeper) useFiles(digest []byte, inv *inventory.Inventory) {
	if k.inUse = digest; inv == k.base {
		return
	}
	if k.base = inv; k.overlay != nil {
		old := k.overlay
		k.overlay = inventory.NewOverlay(inv)
		for f := range old.Live() {
			k.overlay.Put(f)
		}
	}
}
