package api

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzSilence(f *testing.F) {
	f.Add("+1w", "2h", "Source-Silent")
	f.Add("0", "+366d", "")
	f.Fuzz(func(t *testing.T, from, to, rule string) {
		silence, err := (&NewSilence{From: from, To: to, Rule: rule}).parse(base)
		if err != nil {
			return
		}
		require.Greater(t, silence.To, max(silence.From, base.UnixMilli()))
		require.LessOrEqual(t, silence.To, base.Add(longestSilence).UnixMilli())
		require.Equal(t, rule == "", silence.Rule == "", "a silence of one rule would cover all")
	})
}
