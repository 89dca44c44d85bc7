package engines

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/svcmap/svcmap/sinks/postgres"
)

// keyring is the secrets that a member has and its store has not.
type keyring struct {
	// shared are those that all members are given.
	shared []string
	// file, unless empty, holds a secret of this member's own, or may be made to.
	file string
}

func keysOf(config Config) keyring {
	keys := keyring{shared: []string{config.Secret}, file: config.KeyFile}
	for _, url := range config.URLs {
		keys.shared = append(keys.shared, postgres.Password(url))
	}
	keys.shared = slices.DeleteFunc(slices.Compact(keys.shared), func(key string) bool { return key == "" })
	if len(config.URLs) == 0 && within(config.DataDir, keys.file) {
		keys.file = ""
	}
	return keys
}

func within(folder, path string) bool {
	folder, _ = filepath.Abs(folder) // It is empty if the working folder is gone.
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// withOwn returns the shared secrets, with the member's own if it has one or can make it.
func (k keyring) withOwn() ([]string, error) {
	if k.file == "" {
		return k.shared, nil
	}
	own, err := os.ReadFile(k.file)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeKeyFile(k.file); err == nil {
			own, err = os.ReadFile(k.file)
		}
	}
	if err == nil && len(own) == 0 {
		err = fmt.Errorf("%s is empty", k.file)
	}
	if err != nil {
		return k.shared, fmt.Errorf("there is no key file either: %w", err)
	}
	return append(slices.Clone(k.shared), string(own)), nil
}

// makeKeyFile never replaces one, which another server of the same user may just have made.
func makeKeyFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(rand.Text())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// unseal returns the text of the first seal that any of the secrets opens.
func (k keyring) unseal(seals []string) (text string, opened bool) {
	keys := k.shared
	if own, err := os.ReadFile(k.file); err == nil {
		keys = append(slices.Clone(keys), string(own))
	}
	for _, sealed := range seals {
		for _, key := range keys {
			if text, err := unseal(key, sealed); err == nil {
				return text, true
			}
		}
	}
	return "", false
}
