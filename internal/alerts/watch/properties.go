package watch

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

// The properties that steer the watches.
const (
	errorRateProperty = "alert_error_rate"
	latencyProperty   = "alert_latency"
	contactProperty   = "alert_contact"
	offProperty       = "alert_off"
)

// DefaultReceiver names the receiver of the alerts that have no other.
const DefaultReceiver = "default"

// NeedsLatency reports whether a node of the map has a threshold for it.
func NeedsLatency(m *servicemap.Map) bool {
	return slices.ContainsFunc(m.Nodes, func(node servicemap.Node) bool { return len(node.Properties[latencyProperty]) > 0 })
}

func (e *evaluation) property(id, name string) []string {
	if node := e.nodes[id]; node != nil {
		return node.Properties[name]
	}
	return nil
}

// words splits a property that is a list.
func (e *evaluation) words(id, name string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(e.property(id, name), " ")), func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r)
	})
}

// threshold is the callee's, or else the caller's.
func threshold[T any](e *evaluation, edge *messages.WatchedEdge, name string, parse func(string) (T, error)) (none T, chosen bool) {
	for _, id := range [...]string{edge.Target, edge.Source} {
		for _, text := range e.property(id, name) {
			limit, err := parse(strings.Replace(strings.Join(strings.Fields(strings.ToLower(text)), ""), ",", ".", 1))
			if err == nil {
				return limit, true
			}
			e.note("%s of %s is ignored: %.40q %v.", name, id, text, err)
		}
	}
	return none, false
}

func parseRate(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	rate, err := strconv.ParseFloat(number, 64)
	if percent {
		rate /= 100
	}
	if err == nil && rate >= 0 && (rate < 1 || percent && rate == 1) {
		return rate, nil
	}
	return 0, errors.New("is not a share such as 2% or 0.02")
}

func parseLatency(text string) (time.Duration, error) {
	// 1,500ms could be one and a half, or fifteen hundred.
	_, fraction, _ := strings.Cut(text, ".")
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 || len(fraction) == len("500ms") && strings.HasSuffix(fraction, "ms") {
		return 0, errors.New("is not a time such as 250ms or 1.5s")
	}
	return limit, nil
}

func (e *evaluation) gravity(edge *messages.WatchedEdge) string {
	if tier, known := e.nodes[edge.Source].Tier(); known && tier <= criticalTier {
		return Critical
	}
	return Warning
}

// noteUnknownNames tells of a misspelt rule or receiver before an alert goes astray for it.
func (e *evaluation) noteUnknownNames(id string) {
	for _, word := range e.words(id, offProperty) {
		if _, err := ParseRule(word); err != nil && word != "all" {
			e.note("%s of %s is ignored: %v, or all.", offProperty, id, err)
		}
	}
	for _, name := range e.words(id, contactProperty) {
		if !e.hasReceiver(name) {
			e.note("%s of %s names no --receiver: %.40q.", contactProperty, id, name)
		}
	}
}

// turnedOff reports whether either end wants no such alerts.
func (e *evaluation) turnedOff(alert *messages.Alert) bool {
	for _, id := range [...]string{alert.Source, alert.Target} {
		for _, word := range e.words(id, offProperty) {
			if rule, _ := ParseRule(word); word == "all" || rule == alert.Rule {
				return true
			}
		}
	}
	return false
}

// contacts returns the receivers of both ends. A property can only pick among those that the operator has configured.
func (e *evaluation) contacts(alert *messages.Alert) (names []string) {
	for _, id := range [...]string{alert.Source, alert.Target} {
		asked := e.words(id, contactProperty)
		if !slices.ContainsFunc(asked, e.hasReceiver) {
			asked = nil
			for _, owner := range append([]string{alert.Owner}, e.property(id, "owner")...) {
				asked = append(asked, strings.ToLower(owner))
			}
		}
		names = append(names, asked...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !e.hasReceiver(name) })
	if len(names) == 0 && e.hasReceiver(DefaultReceiver) {
		return []string{DefaultReceiver}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s Settings) hasReceiver(name string) bool {
	_, has := s.Receivers[name]
	return has
}
