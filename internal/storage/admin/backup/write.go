// Package backup writes a store and its blobs as one stream, whatever the engine, and reads it back.
package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
)

const pageEntries = 4096

// Holds reports whether a backup has the namespace. One that starts with an underscore is about the store itself, and
// blobs are held by name, wherever they are kept.
func Holds(namespace string) bool {
	return !strings.HasPrefix(namespace, "_") && namespace != blobs.Namespace
}

// Write streams one instant of the store and its blobs, while both are in use. A failure is also told in the stream.
func Write(ctx context.Context, out io.Writer, store *engines.Store, files *Blobs) error {
	if _, err := io.WriteString(out, firstLine); err != nil {
		return err
	}
	w := &frameWriter{out: out}
	if err := writeAll(ctx, w, store, files); err != nil {
		return errors.Join(err, w.write(&messages.BackupRecord{Content: &messages.BackupRecord_Failure{Failure: strings.ToValidUTF8(err.Error(), "?")}}))
	}
	return w.write(&messages.BackupRecord{Content: &messages.BackupRecord_End{End: &messages.BackupEnd{}}})
}

func writeAll(ctx context.Context, w *frameWriter, store *engines.Store, files *Blobs) (err error) {
	hold, err := files.hold(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hold.release(ctx)) }()
	header := &messages.BackupHeader{Id: rand.Text(), TakenUnixMs: time.Now().UnixMilli(), StoreFormat: engines.FormatVersion}
	// These are read before the instant, because at the instant the store may still refer to a blob that is deleted later.
	deleted, err := files.hidden(ctx, "", AfterAllNames)
	if err != nil {
		return err
	}
	view, err := store.Snapshot(ctx)
	if err != nil {
		return err
	}
	names, err := blobs.Names(files.entriesBut(ctx, deleted, "", AfterAllNames))
	if err == nil {
		err = hold.allowPuts(ctx)
	}
	if err == nil {
		err = w.write(&messages.BackupRecord{Content: &messages.BackupRecord_Header{Header: header}})
	}
	if err == nil {
		err = writeEntries(ctx, w, view)
	}
	if err = errors.Join(err, view.Close()); err != nil {
		return err
	}
	return writeBlobs(ctx, w, files, names)
}

func writeEntries(ctx context.Context, w *frameWriter, view sinks.View) error {
	spaces, err := view.Spaces(ctx)
	for i := 0; i < len(spaces) && err == nil; i++ {
		if Holds(spaces[i].Namespace) {
			err = writeSpace(ctx, w, view, spaces[i])
		}
	}
	return err
}

func writeSpace(ctx context.Context, w *frameWriter, view sinks.View, space sinks.Space) error {
	for keys := (sinks.Range{From: []byte{}}); keys.From != nil; {
		page, err := view.Scan(ctx, space.Namespace, space.ID, keys, pageEntries)
		if err != nil {
			return fmt.Errorf("read %s: %w", space.Namespace, err)
		}
		entries := &messages.BackupEntries{Namespace: []byte(space.Namespace), Id: []byte(space.ID)}
		for _, entry := range page.Entries {
			entries.Keys = append(entries.Keys, entry.Key)
			entries.Values = append(entries.Values, entry.Value)
		}
		keys.From = page.Next
		if len(page.Entries) == 0 {
			continue
		}
		if err := w.write(&messages.BackupRecord{Content: &messages.BackupRecord_Entries{Entries: entries}}); err != nil {
			return err
		}
	}
	return nil
}

func writeBlobs(ctx context.Context, w *frameWriter, files blobs.Store, names []string) error {
	for _, name := range names {
		content, err := files.Get(ctx, name)
		if errors.Is(err, blobs.ErrNotFound) {
			continue // Its deletion began before the hold, so the store no longer referred to it.
		}
		if err == nil {
			err = w.write(&messages.BackupRecord{Content: &messages.BackupRecord_Blob{Blob: &messages.BackupBlob{Name: name, Content: content}}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
