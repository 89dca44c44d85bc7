package readers

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Stdin is the path, and the name, of standard input.
const Stdin = "-"

// File is one input.
type File struct {
	Name string
	// Size is in bytes as stored, and 0 for a pipe.
	Size int64
	// InFolder is set if it was not asked for by name.
	InFolder bool
}

// Stray returns the account of a file that only lies among the inputs, if the error in reading it says so.
func (f File) Stray(err error) (skip flow.Skip, stray bool) {
	if !f.InFolder || !errors.Is(err, errUnrelated) {
		return skip, false
	}
	return flow.Skip{Reason: flow.StrayFile, Input: f.Name, Detail: "passed over: " + strings.TrimPrefix(err.Error(), f.Name+": ")}, true
}

// Open opens the file. Closing standard input does nothing.
func (f File) Open() (io.ReadCloser, error) {
	if f.Name == Stdin {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(f.Name)
}

// Files lists the inputs that paths name: files, Stdin, and the files below folders in order of name.
// In folders it leaves out hidden and temporary files, and links to other folders. Each file is listed once.
func Files(paths []string) ([]File, error) {
	list := fileList{seen: map[fileKey][]fs.FileInfo{}}
	for _, path := range paths {
		if err := list.addPath(path); err != nil {
			return nil, err
		}
	}
	return list.files, nil
}

type fileList struct {
	files []File
	seen  map[fileKey][]fs.FileInfo
}

// fileKey narrows down the files that can be the same one.
type fileKey struct{ size, modified int64 }

func (l *fileList) addPath(path string) error {
	if path == Stdin {
		if !slices.Contains(l.files, File{Name: Stdin}) {
			l.files = append(l.files, File{Name: Stdin})
		}
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return l.addFolder(path)
	}
	l.addFile(path, info, false)
	return nil
}

func (l *fileList) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ignored(entry.Name()) {
			continue
		}
		if err := l.addEntry(filepath.Join(folder, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (l *fileList) addEntry(path string, entry fs.DirEntry) error {
	if entry.IsDir() {
		return l.addFolder(path)
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		l.addFile(path, info, true)
	}
	return err
}

func (l *fileList) addFile(path string, info fs.FileInfo, inFolder bool) {
	key := fileKey{info.Size(), info.ModTime().UnixNano()}
	if !slices.ContainsFunc(l.seen[key], func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		l.seen[key] = append(l.seen[key], info)
		l.files = append(l.files, File{Name: path, Size: info.Size(), InFolder: inFolder})
	}
}

// ignored reports whether a name belongs to a hidden file, an unfinished one, or a marker that a tool left.
func ignored(name string) bool {
	switch name {
	case "aws-logs-write-test", "ELBAccessLogTestFile", "_SUCCESS", "__MACOSX", "Thumbs.db", "desktop.ini":
		return true
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".tmp", ".temp", ".part", ".partial", ".crdownload", ".swp", ".metadata":
		return true
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~")
}
