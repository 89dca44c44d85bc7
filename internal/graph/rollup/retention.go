package rollup

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

const day = 24 * time.Hour

// Age is how long something is kept.
type Age time.Duration

// Forever is longer than any history.
const Forever = Age(math.MaxInt64)

// The defaults.
const (
	thirteenMonths = Age(397 * day)
	defaultSpans   = Age(7 * day)
)

func defaultAges() [Levels]Age {
	return [Levels]Age{Age(14 * day), Age(92 * day), thirteenMonths, thirteenMonths, thirteenMonths}
}

var agePattern = regexp.MustCompile(`^(\d{1,5}) ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)$`)

// ParseAge reads such as 36h, 90d, 2w, 13mo, 2y or forever.
func ParseAge(text string) (Age, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "forever" {
		return Forever, nil
	}
	match := agePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not an age such as 36h, 90d, 2w, 13mo, 2y or forever", text)
	}
	n, _ := strconv.Atoi(match[1]) // the pattern admits only digits
	hours := map[byte]int{'h': n, 'd': 24 * n, 'w': 7 * 24 * n, 'm': 24 * ((61*n + 1) / 2), 'y': 366 * 24 * n}[match[2][0]]
	if hours == 0 || hours > 200*366*24 {
		return 0, fmt.Errorf("%q is not from 1h to 200y", text)
	}
	return Age(time.Duration(hours) * time.Hour), nil
}

func (a Age) String() string {
	switch d := time.Duration(a); {
	case a == Forever:
		return "forever"
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
}

// passed reports whether the age has gone by since a time.
func (a Age) passed(since, now time.Time) bool {
	return a != 0 && a != Forever && now.Sub(since) >= time.Duration(a)
}

// Before is the time, in Unix seconds, that is this old now. It is zero if nothing is too old.
func (a Age) Before(now time.Time) int64 {
	if a == 0 || a == Forever {
		return 0
	}
	return max(now.Add(-time.Duration(a)).Unix(), 0)
}

// Retention says how long each resolution of each layer is kept. The zero value keeps everything.
type Retention struct {
	Keep [calls.Layers][Levels]Age
	// Spans is for the spans themselves, in the store and in Parquet.
	Spans Age
}

// Earliest is the time, in Unix seconds, of the oldest record that a layer takes. Zero means any.
func (r *Retention) Earliest(layer calls.Layer, now time.Time) int64 {
	return r.Keep[layer][Months].Before(now)
}

// Rule is one line of a retention. What is a resolution, such as "5m", or "spans".
type Rule struct {
	Layer, What string
	Age         Age
}

// Key is the rule's name in a setting.
func (r Rule) Key() string {
	if r.What == spansKey {
		return spansKey
	}
	return r.Layer + "." + r.What
}

// Rules lists the retention, by layer and from the finest resolution up.
func (r *Retention) Rules() (rules []Rule) {
	for layer := range calls.Layer(calls.Layers) {
		for level := range Level(Levels) {
			rules = append(rules, Rule{layer.String(), level.String(), cmp.Or(r.Keep[layer][level], Forever)})
		}
	}
	return append(rules, Rule{calls.Trace.String(), spansKey, cmp.Or(r.Spans, Forever)})
}

const spansKey = "spans"

// ParseRetention reads settings of the forms AGE, LAYER=AGE, RESOLUTION=AGE, LAYER.RESOLUTION=AGE and spans=AGE.
// The more particular one wins, and the defaults give way so that no resolution outlives a coarser one.
func ParseRetention(settings ...string) (r Retention, err error) {
	given := map[string]Age{}
	for _, setting := range strings.FieldsFunc(strings.Join(settings, ","), func(r rune) bool { return r == ',' || r == ';' }) {
		key, age, found := strings.Cut(strings.ToLower(setting), "=")
		if !found {
			key, age = "", key
		}
		if key = strings.TrimSpace(key); !slices.Contains(retentionKeys(), key) {
			return r, fmt.Errorf("%q is not a layer (network, ipc, trace), a resolution (5m, 1h, 1d, 1w, 1mo), LAYER.RESOLUTION or spans", key)
		}
		if given[key], err = ParseAge(age); err != nil {
			return r, err
		}
	}
	for layer := range calls.Layer(calls.Layers) {
		if r.Keep[layer], err = agesOf(layer, given); err != nil {
			return r, err
		}
	}
	r.Spans = cmp.Or(given[spansKey], min(defaultSpans, r.Keep[calls.Trace][Windows]))
	if r.Spans > r.Keep[calls.Trace][Windows] {
		return r, fmt.Errorf("spans (%s) cannot outlive trace.5m (%s); raise that too", r.Spans, r.Keep[calls.Trace][Windows])
	}
	return r, nil
}

func retentionKeys() []string {
	keys := []string{"", spansKey}
	for layer := range calls.Layer(calls.Layers) {
		keys = append(keys, layer.String())
		for level := range Level(Levels) {
			keys = append(keys, level.String(), layer.String()+"."+level.String())
		}
	}
	return keys
}

func agesOf(layer calls.Layer, given map[string]Age) (ages [Levels]Age, err error) {
	var set [Levels]Age
	for level := range Level(Levels) {
		set[level] = cmp.Or(given[layer.String()+"."+level.String()], given[level.String()])
	}
	ages = defaultAges()
	if whole := cmp.Or(given[layer.String()], given[""]); whole != 0 {
		ages[Days] = whole
		ages[Weeks] = whole
		set[Months] = cmp.Or(set[Months], whole)
	}
	var finer Age
	for level := range Level(Levels) {
		for _, coarser := range set[level:] {
			ages[level] = min(ages[level], cmp.Or(coarser, Forever))
		}
		if ages[level] = cmp.Or(set[level], max(ages[level], finer)); ages[level] < finer {
			return ages, fmt.Errorf("%s.%s (%s) cannot be kept for less time than a finer resolution (%s)", layer, level, ages[level], finer)
		}
		finer = ages[level]
	}
	return ages, nil
}

// Policy is all that an operator decides about history.
type Policy struct {
	Retention Retention
	// RetentionOmitted says that Retention is only the default, for a store that has none yet.
	RetentionOmitted bool
	// Confirmed is when an operator last agreed that what is too old is to go. What had come by then has no Grace.
	Confirmed time.Time
	// CompactAfter is how long a period that is over must have been left alone before it is compacted. Zero means
	// never, and then nothing expires either.
	CompactAfter time.Duration
	// ColdAfter is the age at which five-minute blocks go to the cold tier. Zero means never.
	ColdAfter Age
}

// DefaultCompactAfter outlasts the pauses of an upload.
const DefaultCompactAfter = time.Minute

// DefaultPolicy keeps 13 months, and has no cold tier.
func DefaultPolicy() Policy {
	retention, _ := ParseRetention() // no setting, so none that is wrong
	return Policy{Retention: retention, RetentionOmitted: true, CompactAfter: DefaultCompactAfter}
}
