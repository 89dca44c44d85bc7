package calls_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

func TestAMentionIsReadAsItWasStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[ -~]{0,20}`)
		m := calls.Mention{
			Name: text.Draw(t, "name"), Way: rapid.SampledFrom([]calls.Way{calls.Named, calls.Host, calls.Loopback}).Draw(t, "way"),
			Namespace: text.Draw(t, "namespace"), Environment: text.Draw(t, "environment"), Port: rapid.Uint16().Draw(t, "port"),
			Part: text.Draw(t, "part"), Caller: text.Draw(t, "caller"), Route: rapid.Uint8().Draw(t, "route"),
		}
		require.Equal(t, m, calls.ParseMention(m.String()))
		binding := calls.Binding{Relation: calls.Answers, Name: m.String(), Service: m.String()}
		require.Equal(t, binding, calls.ParseBinding(binding.String()))
	})
}

func FuzzNode(f *testing.F) {
	f.Add("db\x1fh\x1fshop\x1fprod\x1f5432")
	f.Add("a\x1f\xff\x1f\x00")
	f.Add("a\x1f\x00")
	f.Fuzz(func(t *testing.T, name string) {
		node := calls.Node(topology.Service, name)
		require.True(t, utf8.ValidString(string(node)))
		require.NotContains(t, node, "\x00")
		require.Less(t, len(node), 700)
	})
}
