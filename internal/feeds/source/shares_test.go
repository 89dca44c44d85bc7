package source_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/feeds/source"
)

func TestEachLineGoesToOneShareUnderItsNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := []string{"{}"}
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 1000, 60_000, 256<<10 - 1, 300_000}), 0, 20).Draw(t, "sizes") {
			lines = append(lines, strings.Repeat("x", size))
		}
		shares := source.Layers{{Formats: []string{"json"}, Divisible: true}}.Share("json", strings.NewReader(strings.Join(lines, "\n")), 3)
		read := make([][]byte, len(shares))
		var group errgroup.Group
		for i, share := range shares {
			group.Go(func() (err error) {
				read[i], err = io.ReadAll(share)
				return err
			})
		}
		require.NoError(t, group.Wait())
		joined := make([]string, len(lines))
		for _, text := range read {
			for i, line := range strings.Split(string(text), "\n") {
				joined[i] += line
			}
		}
		require.Equal(t, lines, joined)
	})
}
