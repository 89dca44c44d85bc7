package page

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// LinkTemplate leads from the side panel to another tool. The page fills in its placeholders.
type LinkTemplate struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

var (
	// A placeholder in the host would let a service's name choose the site.
	fixedSite   = regexp.MustCompile(`(?i)^https?://[^/?#{}\\\s]+([/?#]|$)`)
	placeholder = regexp.MustCompile(`\{([\w.-]+)\}`)
)

// ParseLinks reads links given as NAME=URL.
func ParseLinks(texts []string) ([]LinkTemplate, error) {
	links := make([]LinkTemplate, len(texts))
	for i, text := range texts {
		name, address, _ := strings.Cut(text, "=")
		links[i] = LinkTemplate{strings.TrimSpace(name), strings.TrimSpace(address)}
		if err := links[i].check(); err != nil {
			return nil, fmt.Errorf("--link %q: %w", text, err)
		}
	}
	return links, nil
}

func (l LinkTemplate) check() error {
	if l.Name == "" || !fixedSite.MatchString(l.URL) {
		return errors.New("a link is NAME=URL, where the URL starts with http:// or https:// and has no placeholder in its host")
	}
	known := []string{"service", "source", "target", "trace_id", "from", "to", "from_ms", "to_ms"}
	for _, found := range placeholder.FindAllStringSubmatch(l.URL, -1) {
		if !slices.Contains(known, found[1]) && !strings.HasPrefix(found[1], "property.") {
			return fmt.Errorf("%s is not a placeholder; use property.NAME or one of %s", found[0], strings.Join(known, ", "))
		}
	}
	return nil
}
