package docs_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func TestLinksAndAnchorsExist(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links {
			parsed, err := url.Parse(link)
			require.NoError(t, err, p.name)
			if parsed.IsAbs() {
				continue
			}
			target := p.name
			if parsed.Path != "" {
				target = filepath.Join(filepath.Dir(p.name), parsed.Path)
			}
			_, err = os.Stat(filepath.Join(harness.Root(), target))
			if assert.NoError(t, err, "%s links to %s", p.name, link) && parsed.Fragment != "" {
				assert.True(t, readPage(t, target).anchors[parsed.Fragment], "%s links to %s, which is no heading", p.name, link)
			}
		}
	}
}

func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	links := readPage(t, "README.md").links
	for _, p := range manual(t) {
		if strings.Contains(p.name, "/") {
			assert.Contains(t, links, p.name)
		}
	}
}
