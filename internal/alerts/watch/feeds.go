package watch

import (
	"fmt"

	"github.com/svcmap/svcmap/messages"
)

// These count judged windows.
const (
	// steadyStreak makes a feed one that is expected to report, unlike an upload by hand.
	steadyStreak = 12
	// silentAfter is more than one, so that a server which has just started can catch up first.
	silentAfter = 2
	// retiredAfter is a day.
	retiredAfter = 288
)

const maxFeeds = 1000

// judgeFeeds reports whether the judged window has a gap in collection.
func (e *evaluation) judgeFeeds() (gap bool) {
	if e.Head.Feeds == nil {
		e.Head.Feeds = map[string]*messages.WatchedFeed{}
	}
	for name, heard := range e.Feeds {
		gap = gap || heard.Lost
		if heard.InJudged && e.Head.Feeds[name] == nil && len(e.Head.Feeds) < maxFeeds {
			e.Head.Feeds[name] = &messages.WatchedFeed{}
		}
	}
	for name, feed := range e.Head.Feeds {
		switch {
		case e.Feeds[name].InJudged:
			feed.Streak = min(feed.Streak+1, steadyStreak)
			feed.Missed = 0
		case feed.Streak < steadyStreak || feed.Missed >= retiredAfter:
			e.resolve(onFeed(name), "It has been silent for a day, and is no longer expected.")
			delete(e.Head.Feeds, name)
		default:
			feed.Missed++
			gap = true
		}
	}
	return gap
}

func (e *evaluation) hearFeeds() {
	for name, feed := range e.Head.Feeds {
		if alert, heard := onFeed(name), e.Feeds[name]; heard.InJudged || heard.Since {
			e.resolve(alert, "It reports again.")
		} else if feed.Missed >= silentAfter {
			alert.Severity = Warning
			alert.Summary = fmt.Sprintf("The source %s has fallen silent, so the map may lack edges.", name)
			e.raise(alert)
		}
	}
}

func onFeed(name string) *messages.Alert { return &messages.Alert{Rule: SourceSilent, Feed: name} }
