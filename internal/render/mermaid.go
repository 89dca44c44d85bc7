package render

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func writeMermaid(p printer, m *servicemap.Map) {
	d := diagramOf(m)
	shapes := [...][2]string{plainShape: {"[", "]"}, storeShape: {"[(", ")]"}, intermediaryShape: {"{{", "}}"}, outsideShape: {"([", "])"}}
	p.print("flowchart LR\n")
	for _, box := range d.boxes {
		label := cmp.Or(mermaidText(Text(box.label)), " ") // an empty label is a syntax error
		p.printf("  %s%s\"%s\"%s\n", box.id, shapes[box.shape][0], label, shapes[box.shape][1])
	}
	for _, arrow := range d.arrows {
		link := "-->"
		switch {
		case arrow.denied:
			link = "-.-x"
		case arrow.inferred:
			link = "-.->"
		}
		if len(arrow.label) > 0 {
			link += `|"` + joinEscaped(arrow.label, "<br>", mermaidText) + `"|`
		}
		p.printf("  %s %s %s\n", arrow.from, link, arrow.to)
	}
}

// mermaidText spells as an entity code all but plain characters, since a label is read as Markdown, HTML and directives.
func mermaidText(text string) string {
	var safe strings.Builder
	for i, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && isPlainMark(text[:i], text[i:]) {
			safe.WriteRune(r)
		} else {
			safe.WriteString("#" + strconv.Itoa(int(r)) + ";")
		}
	}
	return safe.String()
}

func isPlainMark(before, rest string) bool {
	switch rest[0] {
	case ' ': // Mermaid takes any line with "direction TB" in it for a statement, quoted or not
		return !strings.HasSuffix(before, "direction")
	case '.': // not where it would start a numbered list or a link
		return rest != "." && rest[1] != ' ' && !strings.HasSuffix(before, "www")
	}
	return strings.IndexByte("-,/", rest[0]) >= 0
}
