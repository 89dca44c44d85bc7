package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/svcmap/svcmap/internal/base/yamlcheck"
)

const (
	maxFile = 1 << 20
	// maxValues counts anchors as expanded, since each use compiles its patterns again.
	maxValues = 100_000
)

type document struct {
	Mappings []*entry
}

// entry says what some metrics mean.
type entry struct {
	Name string
	Side side
	// Database says that the callee is one.
	Database bool
	// Served says that the metrics hold all the requests that the callee handled.
	Served bool
	// Proxy is the program, if a proxy reports what it passes on. The caller is then that proxy, or else its Client.
	Proxy  string
	Client templates

	Requests, Errors, Connections words
	Latency                       map[string]unit

	Caller, Callee, Protocol, Endpoint templates
	When, Unless, Undelivered          conditions

	// Excused calls have not failed, whatever Failed says. The others give the kind of a failure.
	Failed, Excused, Refused conditions
	TimedOut                 conditions `yaml:"timed_out"`
	ErrorType                templates  `yaml:"error_type"`

	// These are other names of the callee. The first that a series has stands in for one that it lacks.
	Host, Port templates
	RPCService templates `yaml:"rpc_service"`
	Account    templates

	// These say where the reporter runs. CalleeEnvironment is for one that reports on others.
	Namespace, Machine, Environment templates
	CalleeEnvironment               templates `yaml:"callee_environment"`
	Resource                        *struct{ Version, Team, Cluster, Zone templates }
}

// readChecked returns UTF-8 that is safe to decode.
func readChecked(in io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if len(text) > maxFile {
		return nil, fmt.Errorf("over %d bytes", maxFile)
	}
	for decoder, checker := yaml.NewDecoder(bytes.NewReader(text)), yamlcheck.New(maxValues); err == nil; {
		var node yaml.Node
		if err = decoder.Decode(&node); errors.Is(err, io.EOF) {
			return text, nil
		} else if err == nil {
			err = checker.Check(&node)
		}
	}
	return nil, err
}

func parse(in io.Reader) (entries []*entry, err error) {
	text, err := readChecked(in)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	for err == nil {
		var d document
		err = decoder.Decode(&d)
		entries = append(entries, d.Mappings...)
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case len(entries) == 0:
		return nil, errors.New("no mappings: want a list under `mappings:`")
	}
	for i, e := range entries {
		if err := e.validate(); err != nil {
			return nil, fmt.Errorf("mapping %d: %w", i+1, err)
		}
	}
	return entries, nil
}

func (e *entry) validate() error {
	switch {
	case e == nil || !meaningful(e.Name):
		return errors.New("give a name")
	case e.Side == "":
		return errors.New("give the side that reports: caller or callee")
	case e.Served && e.Side != "callee":
		return errors.New("served needs the side callee")
	case len(e.Client) > 0 && e.Proxy == "":
		return errors.New("client needs proxy")
	case len(e.Caller)+len(e.Client) == 0 && !e.Served && (e.Side == "caller" || len(e.Host)+len(e.RPCService) == 0),
		len(e.Callee)+len(e.Host)+len(e.RPCService) == 0:
		return errors.New("give a caller and a callee")
	case len(e.Requests)+len(e.Connections)+len(e.Latency) == 0:
		return errors.New("name a metric under requests, connections or latency")
	}
	return nil
}

func faultAt(node *yaml.Node, err error) error { return fmt.Errorf("line %d: %w", node.Line, err) }

func word(node *yaml.Node) string { return strings.ToLower(strings.TrimSpace(node.Value)) }

type side string

func (s *side) UnmarshalYAML(node *yaml.Node) error {
	if *s = side(word(node)); *s != "caller" && *s != "callee" {
		return faultAt(node, fmt.Errorf("the side is caller or callee, not %q", node.Value))
	}
	return nil
}

// unit is a length of time in seconds.
type unit float64

func (u *unit) UnmarshalYAML(node *yaml.Node) error {
	if *u = unit(SecondsIn(word(node))); *u == 0 {
		return faultAt(node, fmt.Errorf("the unit is s, ms, us or ns, not %q", node.Value))
	}
	return nil
}

// SecondsIn returns zero for what is no unit of time.
func SecondsIn(unit string) float64 {
	switch unit {
	case "s", "seconds":
		return 1
	case "ms", "milliseconds":
		return 1e-3
	case "us", "microseconds":
		return 1e-6
	case "ns", "nanoseconds":
		return 1e-9
	}
	return 0
}

// words is one value or a list of them.
type words []string

func (w *words) UnmarshalYAML(node *yaml.Node) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	for _, item := range items {
		var text string
		if item.Decode(&text) != nil {
			return faultAt(item, errors.New("want text or a list of texts; put text with braces in quotes"))
		}
		*w = append(*w, strings.TrimSpace(text))
	}
	return nil
}

func (ts *templates) UnmarshalYAML(node *yaml.Node) error {
	var texts words
	if err := texts.UnmarshalYAML(node); err != nil {
		return err
	}
	for _, text := range texts {
		t, err := parseTemplate(text)
		if err != nil {
			return faultAt(node, err)
		}
		*ts = append(*ts, t)
	}
	return nil
}

func (c *conditions) UnmarshalYAML(node *yaml.Node) error {
	var patterns map[string]words
	if err := node.Decode(&patterns); err != nil {
		return err
	}
	*c = conditions{}
	for name, alternatives := range patterns {
		pattern, err := regexp.Compile("^(?:" + strings.Join(alternatives, "|") + ")$")
		if err != nil {
			return faultAt(node, err)
		}
		(*c)[Normal(name)] = pattern
	}
	return nil
}
