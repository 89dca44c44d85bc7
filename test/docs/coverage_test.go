package docs_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

var flagName = regexp.MustCompile(`(?:^|[\s\x60])--([a-z][a-z-]*)`)

func flagsIn(text string) (names []string) {
	for _, match := range flagName.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func wholeText(t *testing.T) (text string) {
	for _, p := range manual(t) {
		text += p.source
	}
	return text
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	text := wholeText(t)
	queries := readPage(t, "docs/queries.md").source
	anywhere := flagsIn(text)
	configured := flagsIn(readPage(t, "docs/configuration.md").source)
	for path, help := range readProgram(t) {
		if strings.HasPrefix(path, "svcmap completion ") { // the library's own, with instructions in their help
			continue
		}
		inTable := regexp.MustCompile("(?m)^\\| [^|]*`" + strings.TrimPrefix(path, "svcmap ") + "[ `]").MatchString(queries)
		assert.True(t, inTable || strings.Contains(text, path), "no page has %s", path)
		help.flags().VisitAll(func(flag *pflag.Flag) {
			assert.True(t, slices.Contains(anywhere, flag.Name), "no page has --%s of %s", flag.Name, path)
			assert.True(t, path != "svcmap serve" || slices.Contains(configured, flag.Name), "docs/configuration.md lacks --%s", flag.Name)
		})
	}
}

func TestEveryRouteIsDocumented(t *testing.T) {
	var description struct{ Paths map[string]any }
	require.NoError(t, json.Unmarshal([]byte(harness.Serve(t).OK(http.MethodGet, "/openapi.json", nil)), &description))
	require.NotEmpty(t, description.Paths)
	text := wholeText(t)
	for path := range description.Paths {
		assert.True(t, strings.Contains(text, path), "no page has %s", path)
	}
}

func TestCommandsAndFlagsInProseExist(t *testing.T) {
	p := readProgram(t)
	var all string
	for _, help := range p {
		all += string(help)
	}
	anywhere := flagsIn(all)
	for _, page := range manual(t) {
		for _, span := range page.spans {
			words := strings.Fields(span)
			among := anywhere
			if len(words) > 1 && words[0] == "svcmap" {
				path, _ := p.find(words[1:])
				assert.True(t, path != "svcmap" || words[1] != strings.ToLower(words[1]) || words[1][0] == '-', "%s has `%s`", page.name, span)
				among = flagsIn(string(p[path]))
			} else if !strings.HasPrefix(span, "--") {
				continue
			}
			for _, name := range flagsIn(span) {
				assert.True(t, slices.Contains(among, name), "%s has `%s`, and there is no --%s", page.name, span, name)
			}
		}
	}
}

func TestMakeTargetsExist(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(harness.Root(), "Makefile"))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?m)(?:^|`)make ([a-z-]+)(?:$|`| +[#&A-Z])").FindAllStringSubmatch(wholeText(t), -1) {
		assert.True(t, strings.Contains(string(makefile), "\n"+match[1]+":"), match[0])
	}
}
