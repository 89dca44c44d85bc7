// Package yamlcheck refuses YAML that would cost far more to decode than its size suggests.
//
// The library compares every pair of a mapping's keys, and words an error for each equal pair. It also bounds anchors
// only within one call of Decode, and each custom unmarshaler makes a new call.
package yamlcheck

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// MaxKeys is the most keys that a mapping may have.
const MaxKeys = 5000

// Checker checks the documents of one file, in order.
type Checker struct {
	left int
	// sizes holds what each anchor expands to, once its end has been reached.
	sizes map[*yaml.Node]int
}

// New allows this many values in all, after anchors are expanded. A long text counts as several.
func New(values int) *Checker { return &Checker{left: values, sizes: map[*yaml.Node]int{}} }

// Check returns the first fault in a node, with its line.
func (c *Checker) Check(node *yaml.Node) error {
	before := c.left
	size := 1 + len(node.Value)/16
	if node.Kind == yaml.AliasNode {
		if size = c.sizes[node.Alias]; size == 0 {
			return fmt.Errorf("line %d: the anchor %.64q contains itself", node.Line, node.Value)
		}
	}
	if c.left -= size; c.left < 0 {
		return fmt.Errorf("line %d: there are too many values, or anchors expand too far", node.Line)
	}
	if node.Kind == yaml.MappingNode {
		if err := checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := c.Check(child); err != nil {
			return err
		}
	}
	if node.Anchor != "" {
		c.sizes[node] = before - c.left
	}
	return nil
}

func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*MaxKeys {
		return fmt.Errorf("line %d: the mapping has more than %d keys", mapping.Line, MaxKeys)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if seen[key.Value] {
			return fmt.Errorf("line %d: the key %.64q is given twice", key.Line, key.Value)
		}
		seen[key.Value] = true
	}
	return nil
}
