package page

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseLinks(f *testing.F) {
	f.Add("Logs = https://logs.example.com:8443/q?s={service}&o={property.owner}#{from_ms}", "@elsewhere.example/")
	f.Fuzz(func(t *testing.T, text, value string) {
		links, err := ParseLinks([]string{text})
		if err != nil {
			return
		}
		blank, errBlank := url.Parse(placeholder.ReplaceAllLiteralString(links[0].URL, ""))
		filled, errFilled := url.Parse(placeholder.ReplaceAllLiteralString(links[0].URL, value))
		if errBlank == nil && errFilled == nil {
			require.Contains(t, []string{"http", "https"}, filled.Scheme)
			require.Equal(t, blank.Host, filled.Host, "a value chose the site")
		}
	})
}
