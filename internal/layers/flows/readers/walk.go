package readers

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Walk visits the files that Files would list for a path. Where Files would fail, it passes the error and goes on.
func Walk(path string, visit func(path string, info fs.FileInfo, err error)) {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() {
		visit(path, info, err)
	}
	if err != nil || !info.IsDir() {
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		visit(path, nil, err)
	}
	for _, entry := range entries {
		inside := filepath.Join(path, entry.Name())
		if !ignored(entry.Name()) && !linksToFolder(inside, entry) {
			Walk(inside, visit)
		}
	}
}

func linksToFolder(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
