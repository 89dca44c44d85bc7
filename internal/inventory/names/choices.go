package names

import (
	"slices"
	"strings"
)

// choices holds ids by the ways in which they may be written. Only a way that leads to one id is a match.
type choices map[string][]string

// add keeps two at most, which is enough to tell that there is no one choice.
func (c choices) add(way, id string) {
	if way = strings.ToLower(way); len(c[way]) < 2 && !slices.Contains(c[way], id) {
		c[way] = append(c[way], id)
	}
}

func (c choices) only(way string) (string, bool) {
	if ids := c[strings.ToLower(way)]; len(ids) == 1 {
		return ids[0], true
	}
	return "", false
}
