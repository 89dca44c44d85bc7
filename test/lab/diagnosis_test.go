//go:build linux

package lab_test

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/lab"
)

var (
	timed = flag.Bool("timed", false, "bring about every incident, and hold its diagnosis and its alert to their times")
	calm  = flag.Duration("calm", 0, "also watch a calm shop for so long, with a rush and a rolling deploy")
)

// witness is a part of the data that a diagnosis may be limited to.
type witness struct {
	name   string
	view   lab.View
	layers string
}

var witnesses = []witness{
	{"everything", lab.Everything, ""},
	{"spans", lab.SpansAlone, ""},
	{"metrics", lab.SpansAndMetrics, "ipc"},
	{"flows", lab.Everything, "network"},
}

// sees reports whether a fault leaves a trace in the data that tells of its cause. Connections show only a death.
// Node's client of Redis has no metrics.
func (w witness) sees(incident lab.Incident) bool {
	switch w.name {
	case "flows":
		return incident.Sign == servicemap.SignDown
	case "metrics":
		return incident.Cause != "redis-server"
	}
	return true
}

func (w witness) idOf(service string) string {
	if w.view == lab.Everything {
		return service
	}
	return lab.Dialled(service)
}

func (s shop) diagnosis(w witness) (found servicemap.Diagnosis) {
	s.Get(s.t, w.view, "/v1/diagnosis?layers="+w.layers, &found)
	return found
}

func causesIn(found *servicemap.Diagnosis) (ids []string) {
	for _, cause := range found.Causes {
		ids = append(ids, cause.ID)
	}
	slices.Sort(ids)
	return ids
}

// firing returns the labels of what Alertmanager holds, by cause.
func (s shop) firing() map[string]map[string]string {
	var alerts []struct{ Labels map[string]string }
	s.Get(s.t, lab.Alertmanager, "/api/v2/alerts", &alerts)
	byCause := map[string]map[string]string{}
	for _, alert := range alerts {
		cause := cmp.Or(alert.Labels["cause"], alert.Labels["alertname"])
		require.NotContains(s.t, byCause, cause)
		byCause[cause] = alert.Labels
	}
	return byCause
}

func (s shop) everRaised() int {
	var all servicemap.Alerts
	s.Get(s.t, lab.Everything, "/v1/alerts", &all)
	return len(all.Alerts)
}

// Without -timed it waits for as long as a loaded machine needs, and leaves out the data that is slow to show a fault.
func TestTheDiagnosisOfRealFaults(t *testing.T) {
	s := shop{lab.Start(t), t}
	defer s.Crowd(1)()
	time.Sleep(time.Minute) // the normal time
	if *calm > 0 {
		s.staysCalm()
	}
	rounds := [][]lab.Incident{{s.Incident("stock is killed"), s.Incident("payments fails 70% of calls")}}
	if *timed {
		for _, incident := range s.Incidents() {
			rounds = append(rounds, []lab.Incident{incident})
		}
		rounds = append(rounds, []lab.Incident{s.Incident("stock's queries take 1.5 s"), s.Incident("/refund always fails")})
	}
	for _, faults := range rounds {
		s.diagnoses(faults)
	}
}

func (s shop) diagnoses(faults []lab.Incident) {
	raised := s.everRaised()
	var names []string
	for _, fault := range faults {
		names = append(names, fault.Name)
		fault.Begin()
	}
	name := strings.Join(names, " and ")
	took := s.awaitCauses(name, faults)
	s.checkCauses(faults)
	for _, fault := range faults {
		fault.End()
	}
	ended := time.Now()
	for len(s.firing()) > 0 {
		require.Less(s.t, time.Since(ended), 5*time.Minute, "%s: %+v", name, s.diagnosis(witnesses[0]))
		time.Sleep(time.Second)
	}
	s.t.Logf("%s: %v, resolved after %v", name, took, time.Since(ended).Round(time.Second))
	if *timed {
		assert.Less(s.t, time.Since(ended), 2*time.Minute, name)
		assert.Equal(s.t, raised+len(faults), s.everRaised(), name)
		for what, after := range took {
			assert.LessOrEqual(s.t, after, 30*time.Second, "%s, in %s", name, what)
		}
	}
}

// awaitCauses returns how soon each witness, and Alertmanager, came to name exactly the true causes for good.
func (s shop) awaitCauses(name string, faults []lab.Incident) map[string]time.Duration {
	began := time.Now()
	took := map[string]time.Duration{}
	for {
		wrong := s.wrongCauses(faults, func(what string) { took[what] = cmp.Or(took[what], time.Since(began).Round(time.Second)) })
		maps.DeleteFunc(took, func(what string, _ time.Duration) bool { return wrong[what] != nil })
		if len(wrong) == 0 && (!*timed || time.Since(began) > 40*time.Second) {
			return took
		}
		if !assert.Less(s.t, time.Since(began), 2*time.Minute, "%s: %+v", name, wrong) {
			return took
		}
		time.Sleep(time.Second)
	}
}

// wrongCauses returns what each says that does not name the true causes, and tells of each that does.
func (s shop) wrongCauses(faults []lab.Incident, right func(what string)) map[string]any {
	wrong := map[string]any{}
	judge := func(what string, want, got []string, said any) {
		slices.Sort(want)
		if !*timed { // a starved machine can make a service slow in earnest
			got = slices.DeleteFunc(got, func(id string) bool { return !slices.Contains(want, id) })
		}
		if slices.Equal(want, got) {
			right(what)
		} else {
			wrong[what] = said
		}
	}
	for _, w := range witnesses {
		var want []string
		for _, fault := range faults {
			if w.sees(fault) {
				want = append(want, w.idOf(fault.Cause))
			}
		}
		found := s.diagnosis(w)
		if len(want) > 0 {
			judge(w.name, want, causesIn(&found), found)
		}
		if w == witnesses[0] {
			alerts := s.firing()
			judge("alerts", want, slices.Sorted(maps.Keys(alerts)), alerts)
		}
	}
	return wrong
}

func (s shop) checkCauses(faults []lab.Incident) {
	found := s.diagnosis(witnesses[0])
	s.t.Log(s.Ask(lab.Everything, "diagnose").Stdout)
	for _, fault := range faults {
		i := slices.IndexFunc(found.Causes, func(cause servicemap.Cause) bool { return cause.ID == fault.Cause })
		if !assert.GreaterOrEqual(s.t, i, 0, fault.Name) {
			continue
		}
		cause := found.Causes[i]
		assert.True(s.t, cause.Ongoing, fault.Name)
		assert.NotEmpty(s.t, cause.ExampleTraces, fault.Name)
		assert.Equal(s.t, lab.Owner(fault.Cause), cause.Owner, fault.Name)
		assert.Equal(s.t, cause.Owner, s.firing()[fault.Cause]["owner"], fault.Name)
		assert.Equal(s.t, cause.Tier, s.firing()[fault.Cause]["tier"], fault.Name)
		if !*timed {
			continue
		}
		assert.Equal(s.t, fault.Sign, cause.Sign, fault.Name)
		assert.Contains(s.t, cause.Explains, "frontend", fault.Name)
		switch fault.Cause {
		case "payments":
			require.NotEmpty(s.t, cause.Retries)
			assert.InDelta(s.t, s.triesEach(), cause.Retries[0].Factor, 0.3)
		case "checkout":
			assert.Equal(s.t, []string{"/refund"}, cause.Endpoints)
		}
	}
}

// triesEach is how often checkout calls payments for an order in the next seconds, by its own log. It calls cart once.
func (s shop) triesEach() float64 {
	tries, _ := s.Logged("checkout", "payments")
	orders, _ := s.Logged("checkout", "cart")
	time.Sleep(10 * time.Second)
	moreTries, _ := s.Logged("checkout", "payments")
	moreOrders, _ := s.Logged("checkout", "cart")
	return float64(moreTries-tries) / float64(moreOrders-orders)
}

func (s shop) staysCalm() {
	watch := func(what string, share float64) {
		for began := time.Now(); time.Since(began).Seconds() < share*calm.Seconds(); time.Sleep(2 * time.Second) {
			for _, w := range witnesses {
				found := s.diagnosis(w)
				assert.Equal(s.t, servicemap.Normal, found.State, "%s, in %s: %s %+v", what, w.name, found.Summary, found.Causes)
			}
		}
	}
	watch("at first", 0.3)
	leave := s.Crowd(3)
	watch("in the rush", 0.15)
	leave()
	watch("after the rush", 0.25)
	s.Version = "1.1"
	for _, service := range []string{"fraud", "payments"} {
		s.Redeploy(service)
		watch("after the deploy of "+service, 0.15)
	}
	assert.Zero(s.t, s.everRaised())
}
