package follow

import (
	"cmp"
	"regexp"
	"time"
)

const (
	day = 24 * time.Hour
	// A folder that holds only other folders, such as an account's, is listed once in so many polls.
	branchPolls = 10
	// Each so many objects in a folder add a poll between its listings.
	objectsPerPoll = 20_000
	// After failures, a past folder waits up to two to this power of polls.
	maxBackoff = 6
)

var (
	// datedFolder takes 2026/, 2026/01/, 2026/01/31/, year=2026/month=01/day=31/ and dt=2026-01-31/.
	datedFolder = regexp.MustCompile(`(?:^|/)(?:\w+=)?(20\d\d)(?:[-/](?:\w+=)?(\d\d)(?:[-/](?:\w+=)?(\d\d))?)?/$`)
	// serviceFolder is where AWS parts the logs of flows and balancers from CloudTrail's and others that may share the bucket.
	serviceFolder = regexp.MustCompile(`(?:^|/)AWSLogs/(?:o-\w+/)?(?:aws-account-id=)?\d{12}/(?:aws-service=)?([^/]+)/$`)
)

// folder is a prefix in a bucket, and when to list it next.
type folder struct {
	key string
	// end is that of the year, month or day that the key names, and otherwise zero.
	end   time.Time
	isDay bool

	due      time.Time
	failures int
	// awaited is an object that was left to another member, and waits counts the visits that found it still unsent.
	awaited string
	waits   int
	// pending is what the last visit left for later.
	pending pendingObjects
}

func newFolder(key string) *folder {
	f := &folder{key: key}
	parts := datedFolder.FindStringSubmatch(key)
	if parts == nil {
		return f
	}
	switch start, err := time.Parse(time.DateOnly, parts[1]+"-"+cmp.Or(parts[2], "01")+"-"+cmp.Or(parts[3], "01")); {
	case err != nil:
	case parts[3] != "":
		f.end = start.Add(day)
		f.isDay = true
	case parts[2] != "":
		f.end = start.AddDate(0, 1, 0)
	default:
		f.end = start.AddDate(1, 0, 0)
	}
	return f
}

func (f *folder) dated() bool { return !f.end.IsZero() }

func (f *folder) holdsDays() bool { return f.dated() && !f.isDay }

func (f *folder) endedBy(t time.Time) bool { return f.dated() && !f.end.After(t) }

// age is zero for a folder that may still be in use.
func (f *folder) age(now time.Time) time.Duration {
	if !f.endedBy(now) {
		return 0
	}
	return now.Sub(f.end)
}

// restingPolls is how long a folder is left once all of it has been sent: a poll for each hour since it ended.
func (f *folder) restingPolls(now time.Time) int { return max(int(f.age(now)/time.Hour), 1) }

func ofAnotherService(key string) bool {
	parts := serviceFolder.FindStringSubmatch(key)
	return parts != nil && parts[1] != "vpcflowlogs" && parts[1] != "elasticloadbalancing"
}
