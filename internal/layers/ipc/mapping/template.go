package mapping

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxValue is the longest label value that may become part of a name.
const maxValue = 200

var placeholder = regexp.MustCompile(`\{\s*([^{}\s]+)\s*\}`)

// template is text with labels in braces. There is one more literal than there are labels.
type template struct{ literals, labels []string }

func parseTemplate(text string) (template, error) {
	t := template{literals: placeholder.Split(text, -1)}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		t.labels = append(t.labels, Normal(match[1]))
	}
	if strings.ContainsAny(strings.Join(t.literals, ""), "{}") {
		return t, fmt.Errorf("%q: write each label as {name}", text)
	}
	return t, nil
}

// fill returns nothing unless every label says something.
func (t template) fill(labels Labels) string {
	text := t.literals[0]
	for i, name := range t.labels {
		value := labels.Get(name)
		if !meaningful(value) {
			return ""
		}
		text += value + t.literals[i+1]
	}
	return text
}

// meaningful refuses what stands for many services at once, and what no name can hold.
func meaningful(value string) bool {
	switch {
	case value == "", value == "unknown", value == "PassthroughCluster", value == "BlackHoleCluster", strings.HasPrefix(value, "unknown_service"):
		return false
	}
	return len(value) <= maxValue && utf8.ValidString(value) && !strings.ContainsFunc(value, unicode.IsControl)
}

// templates are tried in order.
type templates []template

func (ts templates) fill(labels Labels) string {
	for _, t := range ts {
		if text := t.fill(labels); text != "" {
			return strings.Clone(text)
		}
	}
	return ""
}

// conditions holds, by label, a pattern for its whole value.
type conditions map[string]*regexp.Regexp

func (c conditions) matching(labels Labels) (n int) {
	for name, pattern := range c {
		if pattern.MatchString(labels.Get(name)) {
			n++
		}
	}
	return n
}

func (c conditions) all(labels Labels) bool { return c.matching(labels) == len(c) }
func (c conditions) any(labels Labels) bool { return c.matching(labels) > 0 }

// withGroups adds a label for each named group of the patterns, which must all match.
func (c conditions) withGroups(labels Labels) Labels {
	var groups Labels
	for _, name := range slices.Sorted(maps.Keys(c)) {
		values := c[name].FindStringSubmatch(labels.Get(name))
		for i, group := range c[name].SubexpNames() {
			if group != "" {
				groups = append(groups, Label{group, values[i]})
			}
		}
	}
	if groups == nil {
		return labels
	}
	return append(groups, labels...)
}
