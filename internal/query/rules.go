package query

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// The rules that take no threshold, and the one measure that is no latency.
const (
	added, removed, changed = "added", "removed", "changed"
	unhealthy               = "unhealthy"
	errorRate               = "error-rate"
)

// Rule is one reason to fail a comparison.
type Rule struct {
	text, measure string
	// limit is a share for errors, and otherwise milliseconds or, if relative, a share of the earlier value.
	limit float64
	// rise applies the limit to the later value less the earlier.
	rise, relative bool
}

// ParseRules reads lists such as "added,error-rate=5%,p99-rise=100ms".
func ParseRules(lists []string) (rules []Rule, err error) {
	for _, list := range lists {
		for text := range strings.SplitSeq(strings.ToLower(list), ",") {
			// An empty rule is refused, so that an unset variable in a pipeline cannot pass everything.
			rule, err := parseRule(strings.Join(strings.Fields(text), ""))
			if err != nil {
				return nil, fmt.Errorf("the rule %q %w", strings.TrimSpace(text), err)
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

func parseRule(text string) (rule Rule, err error) {
	if slices.Contains([]string{added, removed, changed, unhealthy}, text) {
		return Rule{text: text, measure: text}, nil
	}
	name, value, _ := strings.Cut(text, "=")
	rule.text = text
	rule.measure, rule.rise = strings.CutSuffix(strings.ReplaceAll(name, "_", "-"), "-rise")
	number, isPercent := strings.CutSuffix(value, "%")
	percent, badNumber := strconv.ParseFloat(number, 64)
	isPercent = isPercent && badNumber == nil && percent >= 0 && !math.IsInf(percent, 0)
	switch duration, badDuration := time.ParseDuration(value); {
	case rule.measure == errorRate && isPercent && percent < 100:
		rule.limit = percent / 100
	case rule.measure == errorRate:
		err = errors.New("needs a percentage below 100, as in " + name + "=5%")
	case !slices.Contains([]string{"p50", "p90", "p99"}, rule.measure):
		err = errors.New("is not one of added, removed, changed, unhealthy, error-rate=N%, p50=TIME, p90=TIME, p99=TIME, or such a measure with -rise")
	case rule.rise && isPercent:
		rule.limit = percent / 100
		rule.relative = true
	case badDuration == nil && duration >= 0:
		rule.limit = float64(duration) / float64(time.Millisecond)
	default:
		err = errors.New("needs a time with its unit, as in " + name + "=250ms; a rise may also be a percentage")
	}
	return rule, err
}

func (r Rule) hasThreshold() bool { return r.text != r.measure }

// read returns the rule's measure of some calls, if there were enough of them to tell.
func (r Rule) read(seen *servicemap.Calls, least uint64) (value float64, known bool) {
	switch {
	case seen == nil || seen.Requests < max(least, 1):
		return 0, false
	case r.measure == errorRate:
		return float64(seen.Errors) / float64(seen.Requests), true
	case seen.Latency == nil:
		return 0, false
	case r.measure == "p50":
		return seen.Latency.P50, true
	case r.measure == "p90":
		return seen.Latency.P90, true
	}
	return seen.Latency.P99, true
}

// judge takes the first layer that shows a breach, since the other may miss it, and compares a layer only with itself. Either edge may be nil.
func (r Rule) judge(before, after *servicemap.Edge, least uint64) (breach string, judged bool) {
	earlier := before.Calls()
	for layer, seen := range after.Calls() {
		is, known := r.read(seen, least)
		was, knownBefore := r.read(earlier[layer], least)
		if !known || r.rise && !knownBefore {
			continue
		}
		if is <= r.allowed(was)*(1+1e-9) { // a value at the limit passes, however it was rounded
			judged = true
			continue
		}
		breach = fmt.Sprintf("%s is %s in %d requests", r.measure, r.show(is), seen.Requests)
		if knownBefore {
			breach += ", and was " + r.show(was)
		}
		return breach, true
	}
	return "", judged
}

func (r Rule) allowed(was float64) float64 {
	switch {
	case r.relative:
		return was * (1 + r.limit)
	case r.rise:
		return was + r.limit
	}
	return r.limit
}

func (r Rule) show(value float64) string {
	if r.measure == errorRate {
		return fmt.Sprintf("%.3g%%", 100*value)
	}
	return fmt.Sprintf("%.1f ms", value)
}
