package journal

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
	// compared is the inventory whose names have been compared with the stored ones.
	compared *inventory.Inventory
}

// SetFiles gives this member's files, and their inventory. They count from the next step.
func (j *Journal) SetFiles(content []inventory.File, inv *inventory.Inventory) {
	j.own = content
	j.ownDigest = nil
	j.parsed = inv
	j.announced = false
	if len(content) > 0 {
		digest := inventory.Fingerprint(content).Bytes()
		j.ownDigest = digest[:]
	}
	if !j.Shared {
		j.own = nil
	}
}

func (j *Journal) shareFiles(ctx context.Context) error {
	if !j.Shared {
		return j.useFiles(ctx, j.ownDigest, j.parsed)
	}
	if err := j.offerFiles(ctx); err != nil {
		return err
	}
	switch digest := j.leaseOf(filesLease).Digest; {
	case bytes.Equal(digest, j.ownDigest):
		return j.useFiles(ctx, digest, j.parsed)
	case bytes.Equal(digest, j.refused):
		return j.refusal
	case !bytes.Equal(digest, j.inUse):
		return j.adoptFiles(ctx)
	}
	return nil
}

// offerFiles writes this member's files if they are new, or if no member that has the stored ones is left.
func (j *Journal) offerFiles(ctx context.Context) (err error) {
	l := j.leaseOf(filesLease)
	next := j.newLease()
	batch := sinks.Batch{}
	next.Digest = j.ownDigest
	switch same := bytes.Equal(l.Digest, j.ownDigest); {
	case j.ownDigest == nil && l.stored != nil && j.age(l) >= abandonAfter:
		next = nil
		batch.Deletes = []sinks.Range{sinks.Only([]byte(filesKey))}
	case j.ownDigest == nil, same && j.age(l) < renewAfter, !same && j.announced && j.age(l) < takeOverAfter:
		j.announced = true
		return nil
	case !same:
		m := &messages.InventoryFiles{}
		for _, file := range j.own {
			m.Names = append(m.Names, strings.ToValidUTF8(file.Name, "?"))
			m.Contents = append(m.Contents, file.Content)
		}
		batch.Puts = []sinks.Entry{{Key: []byte(filesKey)}}
		if batch.Puts[0].Value, err = proto.Marshal(m); err != nil {
			return err
		}
	}
	err = j.writeWithLease(ctx, filesLease, next, batch)
	j.announced = j.announced || err == nil
	return err
}

func (j *Journal) adoptFiles(ctx context.Context) error {
	values, err := j.Store.Get(ctx, namespace, id, []byte(filesKey))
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
		j.refused = digest[:]
		j.refusal = fmt.Errorf("the files of another member: %w", err)
		return j.refusal
	}
	return j.useFiles(ctx, digest[:], inv)
}

// useFiles takes new files even if the store cannot say which names they correct. It then asks again at the next step.
func (j *Journal) useFiles(ctx context.Context, digest []byte, inv *inventory.Inventory) error {
	j.inUse = digest
	if inv == j.compared {
		return nil
	}
	corrected, err := Correct(ctx, j.Store, inv, j.Now())
	if err == nil {
		j.compared = inv
	}
	if inv = corrected; inv == j.base {
		return err
	}
	j.base = inv
	if j.overlay != nil {
		old := j.overlay
		j.overlay = inventory.NewOverlay(inv)
		for f := range old.Live() {
			j.overlay.Put(f)
		}
	}
	return err
}
