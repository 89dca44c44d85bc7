package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFile = 1 << 20

// settings is a file's content: for each command, what its section says of each flag. The root's is the top level.
type settings map[*cobra.Command]map[string]setting

// find prefers the most particular section.
func (s settings) find(command *cobra.Command, flag *pflag.Flag) setting {
	for ; command != nil; command = command.Parent() {
		if found, ok := s[command][flag.Name]; ok || isOwn(flag) {
			return found
		}
	}
	return setting{}
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if len(text) > maxFile {
		return nil, fmt.Errorf("%s is over %d bytes", path, maxFile)
	}
	return text, err
}

func load(path string, root *cobra.Command) (settings, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", fileFlag, err)
	}
	return parse(path, text, root)
}

// parse checks the whole file, whichever command runs.
func parse(path string, text []byte, root *cobra.Command) (settings, error) {
	all := settings{}
	text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")) // as text copied from a web page has
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err := all.addSection(path, root, document.Content[0]); err != nil {
			return nil, err
		}
	}
}

func (s settings) addSection(path string, command *cobra.Command, section *yaml.Node) error {
	if section.Kind != yaml.MappingNode && !isNull(section) {
		return fmt.Errorf("%s:%d: want lines of the form `flag: value`", path, section.Line)
	}
	if s[command] == nil {
		s[command] = map[string]setting{}
	}
	flags := flagsUnder(command)
	sections := map[string]*cobra.Command{}
	for _, sub := range command.Commands() {
		sections[sub.Name()] = sub
	}
	for pair := range slices.Chunk(section.Content, 2) {
		key := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(pair[0].Value, "--"), "_", "-"))
		value := resolved(pair[1])
		origin := fmt.Sprintf("%s:%d: %s", path, pair[0].Line, key)
		var err error
		switch _, repeated := s[command][key]; {
		case sections[key] != nil && (value.Kind == yaml.MappingNode || !flags[key]):
			err = s.addSection(path, sections[key], value)
		case !flags[key]:
			known := slices.Concat(slices.Sorted(maps.Keys(flags)), slices.Sorted(maps.Keys(sections)))
			err = fmt.Errorf("%s:%d: unknown key %.64q%s", path, pair[0].Line, pair[0].Value, suggestion(key, known))
		case repeated:
			err = fmt.Errorf("%s: given twice; write several values as a list", origin)
		default:
			s[command][key], err = settingOf(value, origin)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settingOf takes values as they are spelled, so that a token such as 0123 is not read as a number.
func settingOf(value *yaml.Node, origin string) (setting, error) {
	found := setting{origin: origin}
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		if item = resolved(item); item.Kind != yaml.ScalarNode {
			return found, fmt.Errorf("%s: want a value or a list of values", origin)
		} else if !isNull(item) {
			found.values = append(found.values, strings.TrimSpace(item.Value))
		}
	}
	return found, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func flagsUnder(command *cobra.Command) map[string]bool {
	names := map[string]bool{}
	for _, flag := range slices.Concat(list(command.LocalFlags()), list(command.InheritedFlags())) {
		names[flag.Name] = true
	}
	for _, sub := range command.Commands() {
		maps.Copy(names, flagsUnder(sub))
	}
	delete(names, "help")
	delete(names, fileFlag)
	return names
}

func suggestion(key string, known []string) string {
	best := ""
	least := 2 + len(key)/4
	for _, name := range known {
		if len(key) > 2*len(name) {
			continue
		}
		if distance := levenshtein.ComputeDistance(key, name); distance < least {
			best = name
			least = distance
		}
	}
	if best == "" {
		return "; the keys are the names of flags and commands"
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
