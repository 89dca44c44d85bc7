package config

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// commands returns a program whose commands write their flags to seen.
func commands(seen *string) *cobra.Command {
	root := &cobra.Command{Use: "svcmap"}
	serve := &cobra.Command{Use: "serve"}
	send := &cobra.Command{Use: "ingest"}
	var memory Bytes
	serve.Flags().Var(&memory, "memory", "")
	follow := serve.Flags().StringArray("follow", nil, "")
	token := serve.Flags().String("read-token", "", "")
	Secret(serve.Flags(), "read-token")
	serve.Run = func(*cobra.Command, []string) { *seen = fmt.Sprintf("%d %q %s", memory, *follow, *token) }
	keep := send.Flags().Bool("follow", false, "")
	server := send.Flags().String("server", "", "")
	Own(send.Flags(), "follow")
	send.Run = func(*cobra.Command, []string) { *seen = fmt.Sprint(*keep, " ", *server) }
	root.AddCommand(serve, send)
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	Install(root)
	return root
}

func TestSources(t *testing.T) {
	secret := harness.File(t, "token", "\uFEFFhush\r\n")
	for name, c := range map[string]struct{ args, variable, file, want string }{
		"file":                  {"serve", "", "memory: 1KiB\nfollow: [a, b c]\nread-token: 0123\nserver: x", `1024 ["a" "b c"] 0123`},
		"as people save it":     {"serve", "", "\uFEFF---\r\nMemory:\u00a0'1 kB'\r\nRead_Token:\r\n\r\n---\r\n", `1000 [] `},
		"section over top":      {"serve", "", "serve:\n  memory: 2\nmemory: 1", `2 [] `},
		"variable over file":    {"serve", "SVCMAP_FOLLOW=a b\nc", "follow: z", `0 ["a b" "c"] `},
		"URLs between spaces":   {"serve", "SVCMAP_FOLLOW=k://a,b k://c", "", `0 ["k://a,b" "k://c"] `},
		"flag over variable":    {"serve --follow y", "SVCMAP_FOLLOW=a", "follow: z", `0 ["y"] `},
		"secret from a file":    {"serve", "SVCMAP_READ_TOKEN_FILE=" + secret, "read-token: old", `0 [] hush`},
		"secret over its file":  {"serve --read-token new", "", "read-token-file: /nowhere", `0 [] new`},
		"secret and its file":   {"serve", "", "read-token: a\nread-token-file: " + secret, "not both"},
		"another's meaning":     {"ingest", "SVCMAP_FOLLOW=a", "follow: z\nserver: x", "false x"},
		"own section":           {"ingest", "", "ingest: {follow: yes}", "true "},
		"own variable":          {"ingest", "SVCMAP_INGEST_FOLLOW=1", "", "true "},
		"unknown key":           {"ingest", "", "\nserve:\n  memroy: 1", `:3: unknown key "memroy"; did you mean "memory"?`},
		"key in wrong section":  {"serve", "", "serve: {server: x}", `unknown key "server"`},
		"key twice":             {"serve", "", "follow: a\nfollow: b", "given twice"},
		"list for one":          {"serve", "", "memory: [1, 2]", "takes one value"},
		"decimal comma":         {"serve", "SVCMAP_MEMORY=1,5GB", "", "SVCMAP_MEMORY: invalid"},
		"not a mapping":         {"serve", "", "memory=1", "flag: value"},
		"mapping as a value":    {"serve", "", "memory: {a: b}", "want a value"},
		"secret file is absent": {"serve --read-token-file /nowhere", "", "", "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			if name, value, ok := strings.Cut(c.variable, "="); ok {
				t.Setenv(name, value)
			}
			var seen string
			root := commands(&seen)
			root.SetArgs(append(strings.Fields(c.args), "--config", harness.File(t, "c.yaml", c.file)))
			if err := root.Execute(); err != nil {
				require.ErrorContains(t, err, c.want)
			} else {
				assert.Equal(t, c.want, seen)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add("memory: &a 1\nserve: &b\n  follow: [*a, b]\ningest: *b\n")
	f.Add("&a {serve: *a}")
	root := commands(new(string))
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse("c.yaml", []byte(text), root); err != nil {
			assert.True(t, strings.HasPrefix(err.Error(), "c.yaml:"), err)
		}
	})
}
