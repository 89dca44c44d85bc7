package inventory

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/svcmap/svcmap/internal/base/yamlcheck"
)

// maxNesting is how deep the values of one entry may lie.
const maxNesting = 16

// yamlReader works on nodes, which have lines and keep scalars as written: 007 and 1.10 are not numbers here.
type yamlReader struct{ *builder }

// yamlDocuments returns a function that gives the root of the next document, or io.EOF. Its errors name their line.
func yamlDocuments(text []byte) func() (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	checker := yamlcheck.New(1<<16 + 8*len(text))
	return func() (*yaml.Node, error) {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		return document.Content[0], checker.Check(&document)
	}
}

func (b *builder) readYAML(text []byte) error {
	r := yamlReader{b}
	next := yamlDocuments(text)
	for {
		document, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			b.at.line = 0 // the error has its own
			return err
		}
		if err := r.readNode(document, 0); err != nil {
			return err
		}
	}
}

func (r *yamlReader) readNode(node *yaml.Node, depth int) error {
	if node.Kind == yaml.SequenceNode {
		for _, entry := range node.Content {
			if err := r.readEntry(entry); err != nil {
				return err
			}
		}
		return nil
	}
	var wrapped []*yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		if key := node.Content[i].Value; isEntry(key) {
			return r.readEntry(node)
		} else if isWrapper(key) && depth < maxWrapping {
			wrapped = append(wrapped, node.Content[i+1])
		}
	}
	if wrapped == nil && node.Tag != "!!null" {
		r.at.line = uint32(node.Line)
		return errNotEntry
	}
	for _, inner := range wrapped {
		if err := r.readNode(inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *yamlReader) readEntry(node *yaml.Node) error {
	r.at.line = uint32(node.Line)
	entry, err := r.value(node, 0)
	if err != nil {
		return err
	}
	return r.addEntry(entry)
}

func (r *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	if depth > maxNesting {
		return nil, errors.New("the entry is nested too deeply")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return r.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if list[i], err = r.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		if node.Tag == "!!null" {
			return "", nil
		}
		return node.Value, nil
	}
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (object, error) {
	fields := object{}
	var merged any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		value, err := r.value(node.Content[i+1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case key.Tag == "!!merge":
			merged = value
		default:
			fields[key.Value] = value
		}
	}
	mergeInto(fields, merged)
	return fields, nil
}

// mergeInto applies a "<<" key: a mapping or a list of them, of which the earliest value of each key counts.
func mergeInto(fields object, merged any) {
	switch merged := merged.(type) {
	case []any:
		for _, item := range merged {
			mergeInto(fields, item)
		}
	case object:
		for key, value := range merged {
			if fields[key] == nil {
				fields[key] = value
			}
		}
	}
}
