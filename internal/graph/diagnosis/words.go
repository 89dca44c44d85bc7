package diagnosis

import (
	"fmt"
	"strconv"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

// rounded keeps two digits.
func rounded(value float64) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64) // it was just made
	return strconv.FormatFloat(short, 'f', -1, 64)
}

func percent(share float64) string {
	if share < 1 {
		share = min(share, 0.99)
	}
	return rounded(100*share) + "%"
}

func duration(d time.Duration) string {
	if d >= time.Second {
		return rounded(d.Seconds()) + " s"
	}
	return rounded(float64(d)/float64(time.Millisecond)) + " ms"
}

func perSecond(t *tally) string { return rounded(t.rate()/calls.SlotSeconds) + " a second" }

// subject names a finding's calls, from where a node stands.
func (f *finding) subject(of string) string {
	noun := "calls"
	if f.Layer == calls.Network {
		noun = "connections"
	}
	switch {
	case f.Endpoint != "":
		return "its requests to " + f.Endpoint
	case !f.isEdge():
		return "its requests"
	case f.Caller.Name() == of:
		return "its " + noun + " to " + f.Callee.Name()
	}
	return "the " + noun + " from " + f.Caller.Name()
}

// words says what a finding shows of a node.
func (f *finding) words(of string) string {
	subject := f.subject(of)
	switch f.aspect {
	case failures:
		return fmt.Sprintf("%s of %s %s; %s.", percent(f.settled.errorRate()), subject, f.fate(), f.normalErrors())
	case total:
		if f.onlyAdded {
			return capital(fmt.Sprintf("%s are new, and take %s.", subject, duration(f.during.mean(total))))
		}
		return capital(fmt.Sprintf("%s take %s; normally %s.", subject, duration(f.settled.mean(total)), duration(f.normal.mean(total))))
	case gap:
		return capital(fmt.Sprintf("%s lose %s between client and server; normally %s.",
			subject, duration(f.during.mean(gap)), duration(f.normal.mean(gap))))
	case own:
		return fmt.Sprintf("It spends %s of its own on each of %s; normally %s.",
			duration(f.during.mean(own)), subject, duration(f.normal.mean(own)))
	case steps:
		return fmt.Sprintf("%s of %s end early, after about %d spans; normally %s do.",
			percent(f.bad), subject, f.fewestSteps+1, percent(f.normallyBad))
	case traffic, ceasing:
	}
	if f.during.requests == 0 {
		return capital(fmt.Sprintf("%s have stopped; normally there are %s.", subject, perSecond(&f.normal)))
	}
	return capital(fmt.Sprintf("%s have fallen to %s; normally there are %s.", subject, perSecond(&f.during), perSecond(&f.normal)))
}

// capital takes a sentence that starts with one of our own words.
func capital(sentence string) string { return string(sentence[0]-'a'+'A') + sentence[1:] }

func (f *finding) fate() string {
	switch {
	case f.during.refused > f.during.errors/2:
		return "are refused"
	case f.during.timedOut > f.during.errors/2:
		return "time out"
	}
	return "fail"
}

func (f *finding) normalErrors() string {
	switch {
	case f.normal.requests == 0:
		return "there were none before to compare with"
	case f.normal.errors == 0:
		return "normally none fail"
	}
	return "normally " + percent(f.normal.errorRate()) + " fail"
}

var sources = [calls.Layers]string{calls.Network: "flows", calls.IPC: "metrics", calls.Trace: "spans"}

// evidence adds to words how much they rest on.
func (f *finding) evidence(of string) string {
	if f.aspect >= traffic {
		return fmt.Sprintf("%s Seen in %s, over %.0f s.", f.words(of), sources[f.Layer], f.during.slots*calls.SlotSeconds)
	}
	return fmt.Sprintf("%s Seen in %s, %.0f against %.0f before.", f.words(of), sources[f.Layer], f.during.requests, f.normal.requests)
}
