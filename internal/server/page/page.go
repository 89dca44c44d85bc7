// Package page is the web page: served beside the API, or written as one file with a map inside.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Only the placeholder is committed; make adds app.js and app.css.
//
//go:embed dist
var dist embed.FS

// ErrNotBuilt is the error of a binary that has only the placeholder.
var ErrNotBuilt = errors.New("this binary was built without the web page; install Node.js 20 or later and run make in svcmap's source folder")

// Bundle is the page's code.
type Bundle struct{ script, style []byte }

// Embedded returns the bundle in this binary, or ErrNotBuilt.
func Embedded() (*Bundle, error) { return open(dist) }

func open(files fs.FS) (*Bundle, error) {
	script, scriptErr := fs.ReadFile(files, "dist/app.js")
	style, styleErr := fs.ReadFile(files, "dist/app.css")
	if scriptErr != nil || styleErr != nil {
		return nil, ErrNotBuilt
	}
	return &Bundle{script, style}, nil
}

// WriteFile writes a page that shows the map and can make no request.
func (b *Bundle) WriteFile(w io.Writer, m *servicemap.Map) error {
	data, err := json.Marshal(m) // escapes <, so no name can end the script element
	if err != nil {
		return err
	}
	return b.write(w, b.policy("'none'"), data)
}

const document = `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width,initial-scale=1"><meta name="referrer" content="no-referrer">
<title>svcmap</title><link rel="icon" href="data:,"><style>%s</style></head>
<body><noscript>This page needs JavaScript.</noscript><div id="app"></div>
<script id="map" type="application/json">%s</script>
<script>%s</script></body></html>
`

func (b *Bundle) write(w io.Writer, policy string, data []byte) error {
	_, err := fmt.Fprintf(w, document, policy, b.style, data, b.script)
	return err
}

// policy lets only the bundle run. Images from data: are for the export to PNG.
func (b *Bundle) policy(connect string) string {
	return fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; connect-src %s; base-uri 'none'; form-action 'none'",
		hashSource(b.script), hashSource(b.style), connect)
}

func hashSource(content []byte) string {
	sum := sha256.Sum256(content)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
