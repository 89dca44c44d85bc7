package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/messages"
)

const (
	maxNotes = 20
	// longestStep is the most that one evaluation adds to the time watched.
	longestStep = topology.WindowSeconds * time.Second
)

// Settings is what the operator chooses.
type Settings struct {
	// Learn is how long a caller is watched before a change in its dependencies is news.
	Learn time.Duration
	// Delay is how late records may arrive. Nothing counts as missing from a window until that long after its end.
	Delay time.Duration
	// Receivers holds, by name, how each takes its deliveries.
	Receivers map[string]Intake
}

// Sight is what one evaluation looks at. It holds only the present, so old data that arrives now raises nothing.
type Sight struct {
	Now time.Time
	// Recent is the map of the open window and the one before.
	Recent *servicemap.Map
	// Judged is the map of the window that Settings.ToJudge names, and nil if that has been judged.
	Judged *servicemap.Map
	// Feeds holds what reported in that window or since.
	Feeds map[string]Heard
	// DiskFull is when the disk will fill, or zero.
	DiskFull time.Time
	Missing  []LostMember
	// SeenBefore asks the stored history about an edge that the watches have not met.
	SeenBefore func(source, target string) (bool, error)
}

// Heard says when a feed reported. Lost is set if it dropped records of the judged window.
type Heard struct{ InJudged, Since, Lost bool }

// ToJudge is the latest window whose records should all have arrived.
func (s Settings) ToJudge(now time.Time) topology.Window {
	return topology.WindowAt(now.Add(-s.Delay).Unix()) - 1
}

type evaluation struct {
	*State
	Settings
	Sight
	now, newsSince int64
	nodes          map[string]*servicemap.Node
	intermediaries map[string]bool
	// settled holds the unmet edges of the judged window.
	settled map[string]bool
	// firing counts the alerts by severity.
	firing map[string]int
}

func (s *State) newEvaluation(settings Settings, sight Sight) *evaluation {
	e := &evaluation{State: s, Settings: settings, Sight: sight, now: sight.Now.UnixMilli(), nodes: map[string]*servicemap.Node{}}
	e.firing = map[string]int{}
	e.intermediaries = map[string]bool{}
	e.settled = map[string]bool{}
	for _, alert := range s.Firing.Rows {
		e.firing[alert.Severity]++
	}
	return e
}

// Evaluate applies the rules, other than that for incidents, and queues the news.
func (s *State) Evaluate(settings Settings, sight Sight) {
	e := s.newEvaluation(settings, sight)
	if s.Head.Evaluated > 0 && len(sight.Recent.Edges) > 0 {
		s.Head.Watched += min(e.now-s.Head.Evaluated, longestStep.Milliseconds())
	}
	e.newsSince = s.NewsSince()
	s.Head.Evaluated = e.now
	s.Head.Notes = nil
	maps := []*servicemap.Map{sight.Recent}
	if sight.Judged != nil {
		maps = []*servicemap.Map{sight.Judged, sight.Recent}
	}
	for _, m := range maps {
		for i := range m.Nodes {
			e.nodes[m.Nodes[i].ID] = &m.Nodes[i]
			if isIntermediary(&m.Nodes[i]) {
				e.intermediaries[m.Nodes[i].ID] = true
			}
		}
	}
	present := e.seeEdges(maps)
	if sight.Judged != nil {
		s.Head.Judged = uint32(settings.ToJudge(sight.Now))
		e.judgeAbsences(present, e.judgeFeeds())
	}
	e.hearFeeds()
	e.watchCalls()
	e.watchDisk()
	e.watchMembers()
	e.expire()
	e.notify()
	for i := range sight.Recent.Nodes { // last, so that these crowd out no graver note
		e.noteUnknownNames(sight.Recent.Nodes[i].ID)
	}
}

// since is how long the fleet has been watched after an age.
func (e *evaluation) since(age int64) time.Duration {
	return time.Duration(e.Head.Watched-age) * time.Millisecond
}

// note tells users of something that keeps a watch from working.
func (e *evaluation) note(format string, args ...any) {
	if len(e.Head.Notes) >= maxNotes {
		return
	}
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.Head.Notes, text) {
		e.Head.Notes = append(e.Head.Notes, text)
	}
}

// diskWarning is how long before the disk fills its alert fires.
const diskWarning = 3 * 24 * time.Hour

func (e *evaluation) watchDisk() {
	if !e.DiskFull.IsZero() && e.DiskFull.Sub(e.Now) < diskWarning {
		summary := "The store's disk will be full at about " + e.DiskFull.UTC().Format("2006-01-02 15:04 UTC") + "."
		e.raise(&messages.Alert{Rule: DiskFilling, Severity: Critical, Summary: summary})
	}
}
