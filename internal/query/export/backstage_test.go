package export

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func documents[T any](t require.TestingT, text io.Reader) (all []T) {
	for decoder := yaml.NewDecoder(text); ; {
		var document T
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		all = append(all, document)
	}
}

func anyName() *rapid.Generator[string] {
	return rapid.OneOf(rapid.StringN(1, 80, -1), rapid.SampledFrom([]string{"a", "A", "default/a", "a/b", "no", "1e3", "a\n---\nkind: x", "\xff", "\t\n", " a\n", "..", "x\u2028y: z"}))
}

func TestAnyNamesMakeValidEntities(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &servicemap.Map{}
		for i, id := range rapid.SliceOfNDistinct(anyName(), 1, 6, rapid.ID).Draw(t, "ids") {
			m.Nodes = append(m.Nodes, servicemap.Node{ID: id, Kind: "service", Properties: map[string]servicemap.Values{"owner": {id}}})
			if i > 0 {
				m.Edges = append(m.Edges, servicemap.Edge{Source: m.Nodes[0].ID, Target: id})
			}
		}
		var text bytes.Buffer
		require.NoError(t, Backstage(&text, m))
		entities := documents[entity](t, &text)
		require.Len(t, entities, len(m.Nodes))
		var references []string
		for i, e := range entities {
			require.Regexp(t, backstageName, e.Metadata.Name)
			require.Regexp(t, dnsLabel, e.Metadata.Namespace)
			require.Regexp(t, `^(group|user):[-a-z0-9]+/[-\w.]{1,63}$`, e.Spec.Owner)
			require.EqualValues(t, validText(m.Nodes[i].ID), e.Metadata.Annotations["svcmap/id"])
			require.NotContains(t, references, e.reference())
			references = append(references, e.reference())
		}
		require.True(t, slices.Equal(references[1:], entities[0].Spec.DependsOn))
	})
}

func TestAnInferredEdgeIsNeverPassedOffAsCertain(t *testing.T) {
	m := &servicemap.Map{
		Nodes: []servicemap.Node{{ID: "a", Kind: "service"}, {ID: "b", Kind: "service"}, {ID: "10.0.0.1", Kind: "address"}},
		Edges: []servicemap.Edge{{Source: "a", Target: "b", Inferred: true, Confidence: 0.4}, {Source: "a", Target: "10.0.0.1"}},
	}
	var text bytes.Buffer
	require.NoError(t, Backstage(&text, m))
	entities := documents[entity](t, &text)
	require.Len(t, entities, 2)
	assert.Empty(t, entities[0].Spec.DependsOn)
	assert.Equal(t, map[string]freeText{"svcmap/id": "a", "svcmap/possible-dependencies": "component:default/b", "svcmap/unnamed-dependencies": "10.0.0.1"}, entities[0].Metadata.Annotations)
	assert.Equal(t, []JaegerLink{{Parent: "a", Child: "10.0.0.1"}}, Jaeger(m, "").Data)
	assert.Equal(t, "inferred, 40%", Grafana(m).Edges[0].Confidence)
}

func TestAnUncertainCountIsMarked(t *testing.T) {
	m := &servicemap.Map{
		Nodes: []servicemap.Node{{ID: "a", Kind: "service"}, {ID: "b", Kind: "service"}},
		Edges: []servicemap.Edge{{
			Source: "a", Target: "b", Trace: &servicemap.Calls{Requests: 20, UncertainRequests: 8},
			Uncertain: []servicemap.Uncertainty{{Text: "spans were lost"}},
		}},
	}
	graph := Grafana(m)
	assert.Equal(t, "20 ±8 requests", graph.Edges[0].MainStat)
	assert.Equal(t, "spans were lost", graph.Edges[0].Uncertain)
	assert.Equal(t, "20 ±8 requests", graph.Nodes[1].MainStat)
	var text bytes.Buffer
	require.NoError(t, new(Counters).WriteMetrics(&text, m))
	assert.Contains(t, text.String(), `svcmap_service_graph_uncertain_requests{client="a",server="b"} 8`)
}
