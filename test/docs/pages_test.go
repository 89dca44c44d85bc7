// Package docs_test holds the manual to the binary: its commands, flags, routes and links.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/svcmap/svcmap/test/harness"
)

// page is what the tests look at in a Markdown file.
type page struct {
	// name is the path from the repository's root.
	name, source string
	// blocks holds the fenced code, by language.
	blocks map[string][]string
	// spans is the code within lines.
	spans, links []string
	anchors      map[string]bool
}

func manual(t *testing.T) (pages []*page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "deploy/*.md"} {
		paths, err := filepath.Glob(filepath.Join(harness.Root(), pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			pages = append(pages, readPage(t, filepath.Join(filepath.Dir(pattern), filepath.Base(path))))
		}
	}
	return pages
}

func readPage(t *testing.T, name string) *page {
	source, err := os.ReadFile(filepath.Join(harness.Root(), name))
	require.NoError(t, err)
	p := &page{name: name, source: string(source), blocks: map[string][]string{}, anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.note(node, source)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func (p *page) note(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.FencedCodeBlock:
		language := string(node.Language(source))
		p.blocks[language] = append(p.blocks[language], string(node.Lines().Value(source)))
	case *ast.CodeSpan:
		p.spans = append(p.spans, textOf(node, source))
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.Heading:
		p.addAnchor(textOf(node, source))
	}
}

func textOf(node ast.Node, source []byte) (all string) {
	if leaf, isText := node.(*ast.Text); isText {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += textOf(child, source)
	}
	return all
}

var punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for n := 1; p.anchors[anchor]; n++ {
		anchor = first + "-" + strconv.Itoa(n)
	}
	p.anchors[anchor] = true
}
