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
		if unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && isPlainMark(text[i-1], text[i:]) {
			safe.WriteRune(r)
		} else {
			safe.WriteString("#" + strconv.Itoa(int(r)) + ";")
		}
	}
	return safe.String()
}

func isPlainMark(before byte, rest string) bool {
	if strings.HasPrefix(rest, ". ") || rest == "." || rest[0] == '.' && unicode.ToLower(rune(before)) == 'w' {
		return false // would start a numbered list, or a link to www.
	}
	return strings.IndexByte(" -.,/", rest[0]) >= 0
}
