package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the size in bytes above which a file is refused.
const MaxFileSize = 256 << 20

// File is the content of one inventory file. Name appears in errors.
type File struct {
	Name    string
	Content []byte
}

// Fingerprint hashes the content of files.
func Fingerprint(files []File) (sum xxh3.Uint128) {
	for _, file := range files {
		sum = xxh3.Hash128Seed(file.Content, sum.Lo^sum.Hi)
	}
	return sum
}

// Load reads files into one inventory. With no path it is empty.
func Load(paths ...string) (*Inventory, error) {
	files, err := ReadFiles(paths...)
	if err != nil {
		return nil, err
	}
	return Combine(files...)
}

// Parse reads one inventory in any format. The name appears in errors.
func Parse(name string, content []byte) (*Inventory, error) {
	return Combine(File{name, content})
}

// Combine makes one inventory of several files, whose order does not matter.
func Combine(files ...File) (*Inventory, error) {
	b := newBuilder(files)
	for i, file := range files {
		b.at = origin{file: uint32(i)}
		b.addressed = false
		b.strayAddress = nil
		err := b.read(file.Content)
		if err != nil {
			return nil, b.errorAt(b.at, err)
		}
		if !b.addressed && b.strayAddress != nil {
			return nil, b.strayAddress
		}
	}
	return b.finish()
}

// ReadFiles reads files without parsing them.
func ReadFiles(paths ...string) ([]File, error) {
	files := make([]File, len(paths))
	for i, path := range paths {
		content, err := readFile(path)
		if err != nil {
			return nil, fmt.Errorf("inventory: %w", err)
		}
		files[i] = File{path, content}
	}
	return files, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if info.Size() <= MaxFileSize {
		content.Grow(int(info.Size()) + bytes.MinRead)
		_, err = content.ReadFrom(io.LimitReader(file, MaxFileSize+1)) // a pipe has no size
	}
	if max(info.Size(), int64(content.Len())) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, MaxFileSize>>20)
	}
	return content.Bytes(), err
}

func (b *builder) read(content []byte) error {
	text, err := b.decode(content)
	if err != nil {
		return err
	}
	start := bytes.TrimSpace(text)
	if len(start) == 0 {
		return errors.New("the file is empty")
	}
	if bytes.HasPrefix(start, []byte("//")) || bytes.HasPrefix(start, []byte("/*")) {
		return errors.New("JSON allows no comments; remove them, or use YAML")
	}
	isJSON := start[0] == '{' || start[0] == '['
	if mayBeManifests(text) {
		if err := b.readManifests(text, isJSON); !errors.Is(err, errNoManifest) || b.manifests.recognised {
			return err
		}
		b.at.line = 0
	}
	if isJSON {
		return b.readJSON(text)
	}
	if header, found := findHeader(text); found {
		return b.readCSV(text, header)
	}
	if regexp.MustCompile(`(?m)^\s*(- |["']?\w+["']?:(\s|$)|\[)`).Match(text[:min(len(text), headerSearchBytes)]) {
		return b.readYAML(text)
	}
	return errors.New(`not JSON or YAML, and no CSV header with a "service" column was found (such as address,service,kind)`)
}

// decode returns UTF-8 whose lines end in a line feed.
func (b *builder) decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	for line := range bytes.Lines(text) {
		b.at.line++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			break
		}
	}
	return nil, errors.New("this is not UTF-8 text; save the file as CSV, YAML or JSON in UTF-8")
}
