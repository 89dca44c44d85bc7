package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/svcmap/svcmap/internal/inventory/backstage"
	"github.com/svcmap/svcmap/internal/inventory/kube"
)

// manifest is a Kubernetes object or a Backstage entity, in JSON or YAML, that is decoded once its kind is known.
type manifest struct {
	decode func(any) error
	line   uint32
	isList bool
}

// UnmarshalJSON keeps the text.
func (m *manifest) UnmarshalJSON(text []byte) error {
	text = bytes.Clone(text)
	m.decode = func(into any) error { return json.Unmarshal(text, into) }
	m.isList = text[0] == '['
	return nil
}

// UnmarshalYAML keeps the node.
func (m *manifest) UnmarshalYAML(node *yaml.Node) error {
	m.decode = node.Decode
	m.line = uint32(node.Line)
	m.isList = node.Kind == yaml.SequenceNode
	return nil
}

const backstageGroup = "backstage.io"

// manifestFile is what is known of the file at hand.
type manifestFile struct {
	// recognised is set once it has shown a manifest, and useful once one that is no stray kind of Kubernetes object.
	recognised, useful bool
}

type manifestHeader struct {
	APIVersion      string `yaml:"apiVersion"`
	Kind            string
	Metadata        struct{ Name string }
	Items           []manifest
	Spec, Endpoints present
	// Network is added to a list by hand.
	Network string
}

// isProof tells a manifest, or an empty list of them, from a hand-written inventory that has a header like one's.
func (h *manifestHeader) isProof() bool {
	return h.APIVersion != "" && len(h.Items) == 0 && (strings.HasSuffix(h.Kind, "List") || h.Kind != "" && h.Metadata.Name != "" && h.Spec+h.Endpoints > 0)
}

// present is 1 if a key is there, whatever its value.
type present uint8

// UnmarshalJSON reads nothing.
func (p *present) UnmarshalJSON([]byte) error { *p = 1; return nil }

// UnmarshalYAML reads nothing.
func (p *present) UnmarshalYAML(*yaml.Node) error { *p = 1; return nil }

// tidy makes a decoder's error, which may quote the file, one line that is safe for a terminal.
func tidy(err error) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }), " "))
}

// errNoManifest says that a file only looked like manifests.
var errNoManifest = errors.New("this is neither a Kubernetes object nor a Backstage entity")

func mayBeManifests(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion")) && bytes.Contains(text, []byte("metadata")) &&
		regexp.MustCompile(`(?m)^[ -]*apiVersion: |^\s*"apiVersion"\s*:|[{,]\s*"apiVersion"\s*:`).Match(text)
}

// manifestDecoder returns a function that decodes the next document.
func manifestDecoder(text []byte, isJSON bool) func(into any) error {
	if isJSON {
		return json.NewDecoder(bytes.NewReader(text)).Decode
	}
	next := yamlDocuments(text)
	return func(into any) error {
		document, err := next()
		if err != nil {
			return err
		}
		return document.Decode(into)
	}
}

func (b *builder) readManifests(text []byte, isJSON bool) error {
	next := manifestDecoder(text, isJSON)
	for b.manifests = (manifestFile{}); ; {
		var m manifest
		if err := next(&m); errors.Is(err, io.EOF) {
			break
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the JSON is cut short")
		} else if err != nil {
			b.at.line = 0 // a YAML error has its own
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				b.at.line = 1 + uint32(bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")))
			}
			return errors.New(tidy(err))
		}
		if err := b.addManifest(m, manifestHeader{}, 0); err != nil {
			return err
		}
	}
	if !b.manifests.recognised {
		return errNoManifest
	}
	b.at.line = 0
	if !b.manifests.useful {
		return errors.New("it has no Pod, Service, EndpointSlice or Node; list those with kubectl get")
	}
	return nil
}

// addManifest passes over kinds that say nothing of addresses, as `kubectl get all` prints.
func (b *builder) addManifest(m manifest, list manifestHeader, depth int) (err error) {
	if m.decode == nil || depth > maxWrapping {
		return nil
	}
	var h manifestHeader
	b.at.line = m.line
	if m.isList {
		err = m.decode(&h.Items)
	} else {
		err = m.decode(&h)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", errNoManifest, tidy(err))
	}
	h.Kind = cmp.Or(h.Kind, strings.TrimSuffix(list.Kind, "List"))
	h.APIVersion = cmp.Or(h.APIVersion, list.APIVersion)
	h.Network = cmp.Or(h.Network, list.Network)
	if h.isProof() {
		b.manifests.recognised = true
		b.manifests.useful = b.manifests.useful || h.Metadata.Name == "" || strings.HasPrefix(h.APIVersion, backstageGroup)
	}
	for _, item := range h.Items {
		if err := b.addManifest(item, h, depth+1); err != nil {
			return err
		}
	}
	if err := b.addObject(m, h); err != nil {
		return fmt.Errorf("%s %s: %s", printable(h.Kind), quote(h.Metadata.Name), tidy(err))
	}
	return nil
}

func (b *builder) addObject(m manifest, h manifestHeader) error {
	switch group, _, _ := strings.Cut(h.APIVersion, "/"); {
	case group == backstageGroup && h.Kind == "":
		return errors.New("the entity has no kind")
	case group == backstageGroup && backstage.Matters(h.Kind):
		var entity backstage.Entity
		if err := m.decode(&entity); err != nil {
			return err
		}
		return cmp.Or(checkName(entity.Metadata.Name), b.inv.catalog.Add(&entity))
	case group == "v1" && slices.Contains([]string{kube.PodKind, kube.ServiceKind, kube.NodeKind}, h.Kind),
		group == "discovery.k8s.io" && h.Kind == kube.SliceKind:
		if h.Metadata.Name == "" {
			return errors.New("it has no metadata.name")
		}
		var object kube.Object
		if err := m.decode(&object); err != nil {
			return err
		}
		if b.clusters[h.Network] == nil {
			b.clusters[h.Network] = kube.NewCluster("", h.Network)
		}
		b.objects = append(b.objects, listedObject{b.clusters[h.Network], h.Kind, &object})
		b.manifests.recognised = true
		b.manifests.useful = true
		return cmp.Or(checkName(h.Metadata.Name), checkName(object.Metadata.Namespace), checkName(h.Network))
	}
	return nil
}

type listedObject struct {
	cluster *kube.Cluster
	kind    string
	*kube.Object
}

// withManifests lays what they say over the other files. Of two versions of an object, the later one counts.
func (b *builder) withManifests(inv *Inventory) *Inventory {
	slices.SortStableFunc(b.objects, func(x, y listedObject) int {
		a := x.Metadata.ResourceVersion
		b := y.Metadata.ResourceVersion
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	for _, o := range b.objects {
		o.cluster.Put(o.kind, o.Object, 0)
	}
	for _, network := range slices.Sorted(maps.Keys(b.clusters)) {
		inv.listed = append(inv.listed, b.clusters[network].Facts()...)
	}
	if len(inv.listed) == 0 && inv.catalog.Empty() {
		return inv
	}
	return NewOverlay(inv).Inventory()
}
