package inventory

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

const maxNameBytes = 512

// appendEach parses a list that is separated by spaces, commas or semicolons.
func appendEach[T any](list []T, text string, parse func(string) (T, error)) ([]T, error) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		item, err := parse(word)
		if err != nil {
			return list, err
		}
		list = append(list, item)
	}
	return list, nil
}

func parsePort(text string) (uint16, error) {
	// Data-frame tools write 443.0 in a column that has blanks.
	port, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 16)
	if err != nil || port == 0 || text[0] == '0' {
		return 0, fmt.Errorf("%s is not a port from 1 to 65535", quote(text))
	}
	return uint16(port), nil
}

func appendRoutes(routes []route, text string) ([]route, error) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, " =", "="), "= ", "=")
	return appendEach(routes, text, parseRoute)
}

func parseRoute(text string) (route, error) {
	listener, target, _ := strings.Cut(text, "=")
	if target == "" {
		return route{}, errors.New("write each route as LISTENER_PORT=SERVICE")
	}
	port, err := parsePort(listener)
	if err != nil {
		return route{}, err
	}
	return route{port, target}, checkServiceName(target)
}

func parseKind(text string) (topology.Kind, error) {
	kinds := topology.DeclarableKinds()
	for _, kind := range kinds {
		if text == kind.String() {
			return kind, nil
		}
	}
	for _, kind := range kinds {
		if squeeze(text) == squeeze(kind.String()) {
			return kind, nil
		}
	}
	return 0, fmt.Errorf("not one of %v", topology.DeclarableKinds())
}

// squeeze makes "Load Balancer", "load-balancer" and "LoadBalancer" equal.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

func checkServiceName(name string) error {
	if strings.EqualFold(name, topology.Internet.String()) {
		return errors.New("the name is reserved for public addresses that nothing names")
	}
	return checkName(name)
}

func checkName(name string) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("the name is longer than %d bytes", maxNameBytes)
	}
	for _, r := range name {
		if r < ' ' || r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return errors.New("the name has a control character")
		}
	}
	return nil
}

// quote shows users' text in an error, short and safe for a terminal.
func quote(text string) string { return fmt.Sprintf("%.80q", text) }

func printable(text string) string { return strings.Trim(quote(text), `"`) }
