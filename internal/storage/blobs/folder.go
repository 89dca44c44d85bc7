package blobs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// unfinished ends the name of a file while it is written, so that no reader's pattern matches it.
const unfinished = ".tmp"

// Folder is a Store in a local folder, which is made when it is first needed.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Put implements Store.
func (f Folder) Put(_ context.Context, name string, content []byte) error {
	path := f.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "*"+unfinished)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(0o640), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	// Any folder on the way may be new.
	for range strings.Count(name, "/") + 2 {
		path = filepath.Dir(path)
		if err := syncFolder(path); err != nil {
			return err
		}
	}
	return nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Get implements Store.
func (f Folder) Get(_ context.Context, name string) ([]byte, error) { return os.ReadFile(f.path(name)) }

// List implements Store.
func (f Folder) List(ctx context.Context, from, to string) ([]string, error) {
	return Names(f.Entries(ctx, from, to))
}

// Entries implements Store.
func (f Folder) Entries(_ context.Context, from, to string) (entries []Entry, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return unlessMissing(err)
		case entry.IsDir() && (name+"/" >= to || name+"0" <= from): // "0" follows "/"
			return fs.SkipDir
		case !entry.IsDir() && from <= name && name < to && !strings.HasSuffix(name, unfinished):
			info, err := entry.Info()
			if err != nil {
				return unlessMissing(err)
			}
			entries = append(entries, Entry{Name: name, Size: info.Size()})
		}
		return nil
	})
	return sorted(entries), err
}

// Delete implements Store.
func (f Folder) Delete(_ context.Context, name string) error {
	return unlessMissing(os.Remove(f.path(name)))
}

func unlessMissing(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
