package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/test/harness"
)

type describedParameter struct {
	Name, Description string
	Schema            struct{ Default any }
}

// lettersOf drops what differs between a flag's help and a parameter's: case, punctuation and the default.
func lettersOf(help string) string {
	text, _, _ := strings.Cut(strings.ToLower(help), "(default")
	return regexp.MustCompile(`[^a-z0-9]`).ReplaceAllString(text, "")
}

func TestACommandAndItsRouteTakeTheSameParameters(t *testing.T) {
	t.Parallel()
	var document struct {
		Paths map[string]struct {
			Get struct{ Parameters []describedParameter }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(harness.Serve(t).OK(http.MethodGet, "/openapi.json", nil)), &document))
	for _, q := range api.Queries() {
		require.Contains(t, document.Paths, q.Path)
		if q.Command.Name == "" {
			continue
		}
		help := harness.Run(t, q.Command.Name, "--help").Stdout
		noFlag := slices.Concat([]string{"id", "page_token"}, q.Command.Without, q.Command.Always)
		for _, argument := range q.Arguments() {
			noFlag = append(noFlag, argument.Name)
		}
		for _, parameter := range document.Paths[q.Path].Get.Parameters {
			flag := "--" + strings.ReplaceAll(parameter.Name, "_", "-")
			line := regexp.MustCompile(`(?m)^ +` + flag + `(?: \S+)?  +(.*)`).FindStringSubmatch(help)
			if slices.Contains(noFlag, parameter.Name) {
				assert.Nil(t, line, "%s %s", q.Command.Name, flag)
				continue
			}
			require.NotNil(t, line, "%s lacks %s", q.Command.Name, flag)
			assert.Equal(t, lettersOf(parameter.Description), lettersOf(line[1]), "%s %s", q.Command.Name, flag)
			if usual := parameter.Schema.Default; usual != nil {
				assert.Contains(t, strings.ReplaceAll(line[1], `"`, ""), fmt.Sprintf("(default %v)", usual))
			}
		}
	}
}
