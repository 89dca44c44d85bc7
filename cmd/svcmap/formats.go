package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/query/export"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// mapFormats lists what writeMap takes, the default first.
func mapFormats() []string { return append(render.Formats(), "grafana", "jaeger", "backstage") }

func writeMap(w io.Writer, format string, m *servicemap.Map) error {
	switch format {
	case "grafana":
		return render.JSON(w, export.Grafana(m))
	case "jaeger":
		return render.JSON(w, export.Jaeger(m, ""))
	case "backstage":
		return export.Backstage(w, m)
	}
	return render.Map(w, format, m)
}

// chooseFormat takes one of the formats in any letter case.
func chooseFormat(typed string, formats []string) (string, error) {
	if format := strings.ToLower(strings.TrimSpace(typed)); slices.Contains(formats, format) {
		return format, nil
	}
	return "", fmt.Errorf("--format %q is not one of %s", typed, strings.Join(formats, ", "))
}
