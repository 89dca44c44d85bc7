package inventory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// object is an entry of a JSON or YAML document. Its values are nil, scalars, []any and map[string]any.
type object = map[string]any

// maxWrapping is how deep the list of entries may lie in a document.
const maxWrapping = 4

var errNotEntry = errors.New(`expected a list of entries such as {"address": "10.0.0.7", "service": "checkout"}`)

// isWrapper reports whether a key holds the entries, rather than being a field of one.
func isWrapper(key string) bool {
	switch squeeze(key) {
	case "inventory", "services", "hosts", "entries", "items", "data", "networkinterfaces":
		return true
	}
	return false
}

// isEntry tells an entry from a wrapper by one of its keys.
func isEntry(key string) bool {
	return key == interfaceIDKey || columnNamed(key).field == serviceField
}

func (b *builder) addEntry(value any) error {
	entry, ok := value.(object)
	switch {
	case value == nil:
		return nil
	case !ok:
		return errNotEntry
	case entry[interfaceIDKey] != nil:
		return b.addInterface(entry)
	}
	var r row
	r.reset()
	if err := r.setAll("", entry); err != nil {
		return err
	}
	return b.add(&r)
}

func (r *row) setAll(prefix string, fields object) error {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := r.setValue(columnNamed(prefix+key), fields[key]); err != nil {
			return err
		}
	}
	return nil
}

func (r *row) setValue(c column, value any) error {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := r.setValue(c, item); err != nil {
				return err
			}
		}
		return nil
	case object:
		return r.setNested(c, value)
	}
	return r.set(c, scalar(value))
}

func (r *row) setNested(c column, fields object) error {
	switch {
	case c.field == routesField:
		for _, port := range slices.Sorted(maps.Keys(fields)) {
			target := strings.TrimSpace(scalar(fields[port]))
			route, err := parseRoute(port + "=" + target)
			if err != nil {
				return fmt.Errorf("route of %s: %w", quote(port), err)
			}
			r.routes = append(r.routes, route)
		}
		return nil
	case c.field != propertyField:
		return fmt.Errorf("%s must be text or a list, not a mapping", quote(c.name))
	case c.name == "properties":
		return r.setAll("", fields)
	}
	if err := checkName(c.name); err != nil {
		return fmt.Errorf("%s: %w", quote(c.name), err)
	}
	return r.setAll(c.name+".", fields)
}

// scalar returns a value as it was written; it is empty for null, a list or a mapping.
func scalar(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case fmt.Stringer:
		return value.String()
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}
