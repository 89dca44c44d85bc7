// Package export writes the map in the formats of other tools. docs/exports.md describes them.
package export

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"
	"go.yaml.in/yaml/v3"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// maxName is the longest name in Backstage, and of a label in Kubernetes.
const maxName = 63

var (
	dnsLabel    = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	notInALabel = regexp.MustCompile(`[^a-z0-9]+`)
)

// labelFor makes a DNS label of any text. A hash keeps apart the texts that would be spelled alike.
func labelFor(text string) string {
	if dnsLabel.MatchString(text) {
		return text
	}
	return hashedLabel(text)
}

func hashedLabel(text string) string {
	hash := fmt.Sprintf("-%08x", uint32(xxh3.HashString(text)))
	spelled := notInALabel.ReplaceAllString(strings.ToLower(text), "-")
	return strings.TrimLeft(strings.TrimRight(spelled[:min(len(spelled), maxName-len(hash))], "-")+hash, "-")
}

func nodesByID(nodes []servicemap.Node) map[string]*servicemap.Node {
	byID := make(map[string]*servicemap.Node, len(nodes))
	for i := range nodes {
		byID[nodes[i].ID] = &nodes[i]
	}
	return byID
}

// property returns the first value, or nothing.
func property(node *servicemap.Node, name string) string {
	if values := node.Properties[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// validText keeps YAML from turning bad bytes into base64, and Prometheus from refusing them.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// freeText is a user's text in YAML.
type freeText string

// MarshalYAML quotes text of several lines, since the encoder can make an unreadable block of it.
func (t freeText) MarshalYAML() (any, error) {
	text := validText(string(t))
	if !strings.Contains(text, "\n") {
		return text, nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}, nil
}

// metadata is the same in Backstage and Kubernetes.
type metadata struct {
	Name        string              `json:"name" yaml:"name"`
	Namespace   string              `json:"namespace" yaml:"namespace"`
	Annotations map[string]freeText `json:"annotations,omitempty" yaml:"annotations,omitempty"`
}

// writeDocuments gives each an encoder of its own, because one keeps every event of all that it has written.
func writeDocuments[T any](w io.Writer, documents []T) error {
	buffered := bufio.NewWriter(w) // the encoder writes 128 bytes at a time
	for i, document := range documents {
		if i > 0 {
			_, _ = buffered.WriteString("---\n") // Flush reports a failure
		}
		encoder := yaml.NewEncoder(buffered)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
