package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// question is a query as a route and as a command, if it has one. HUB, CALLER and the like stand for parts of the scene.
type question struct {
	name, route, command string
	check                func(answer []byte) error
}

func (q question) title() string {
	if q.check != nil {
		return q.name + " †"
	}
	return q.name
}

// questions lists the everyday ones, and then the reports and exports.
func (sc *scene) questions() []question {
	const of, pair = "/v1/services/-", "?source=CALLER&target=HUB"
	all := []question{
		{"service", of + "?service=HUB", "service HUB", decoded(sc.checkService)},
		{"callers of the hub", of + "/callers?service=HUB", "callers HUB", decoded(sc.checkCallers)},
		{"dependencies, 2 hops", of + "/dependencies?service=CALLER&depth=2", "dependencies CALLER --depth 2", nil},
		{"blast radius", of + "/blast-radius?service=HUB", "blast-radius HUB", decoded(sc.checkBlastRadius)},
		{"unhealthy", of + "/unhealthy?service=CALLER", "unhealthy CALLER", nil},
		{"traffic", of + "/traffic?service=HUB", "", nil},
		{"shares", of + "/shares?service=HUB", "shares HUB", nil},
		{"path", "/v1/paths" + pair, "path CALLER HUB", decoded(sc.checkPaths)},
		{"explain", "/v1/explain" + pair, "explain CALLER HUB", decoded(sc.checkEdge)},
		{"history", "/v1/history" + pair, "history CALLER HUB", decoded(sc.checkEdge)},
		{"search", "/v1/search?q=42&limit=50", "search 42 --limit 50", nil},
		{"properties", "/v1/properties?", "properties", nil},
		{"graph", "/v1/graph?", "graph", nil},
		{"graph by owner", "/v1/graph?group_by=owner", "graph --group-by owner", nil},
		{"top", "/v1/top-edges?", "top", decoded(sc.checkTop)},
		{"diff of the halves", "/v1/diff?from=HALF", "diff --from HALF", nil},
	}
	if sc.brief {
		return all
	}
	return append(all, []question{
		{"top, with public addresses", "/v1/top-edges?open_internet=true", "top --open-internet", nil},
		{"denied", "/v1/denied?", "denied", decoded(sc.checkDenied)},
		{"cycles", "/v1/cycles?", "cycles", nil},
		{"tier inversions", "/v1/tier-inversions?", "tier-inversions", nil},
		{"coverage", "/v1/coverage?", "coverage", nil},
		{"unused", "/v1/reports/unused?", "unused", nil},
		{"cost", "/v1/reports/cost?", "cost", nil},
		{"network policies", "/v1/exports/network-policies?", "network-policies", nil},
		{"Backstage", "/v1/exports/backstage?", "", nil},
		{"Grafana", "/v1/exports/grafana?", "", nil},
		{"Jaeger", "/api/dependencies?endTs=END000&lookback=3600000", "", nil},
		{"service graph metrics, of an empty last hour", "/v1/exports/metrics?", "", nil},
	}...)
}

func (sc *scene) fill(text string, escape func(string) string) string {
	return strings.NewReplacer("HUB", escape(sc.hub), "CALLER", escape(sc.edge.Source), "START", fmt.Sprint(sc.from.Unix()),
		"HALF", fmt.Sprint(sc.from.Add(sc.to.Sub(sc.from)/2).Unix()), "END", fmt.Sprint(sc.to.Unix())).Replace(text)
}

// ask times a question through HTTP and then the CLI.
func (b *bench) ask(t testing.TB, server *harness.Server, sc *scene, q question) string {
	const tries, enough = 3, 300 * time.Millisecond
	route := q.route + "&to=END"
	if !strings.Contains(route, "from=") {
		route += "&from=START"
	}
	var answer harness.Answer
	best := time.Duration(math.MaxInt64)
	for try, first := 0, time.Now(); try < tries && time.Since(first) < enough; try++ {
		var err error
		began := time.Now()
		answer, err = server.Try(http.MethodGet, sc.fill(route, url.QueryEscape), nil, nil)
		best = min(best, time.Since(began))
		require.NoError(t, err)
	}
	if answer.Status != http.StatusOK || strings.Contains(answer.Body, `"partial":`) {
		b.missed++
		fmt.Fprintf(os.Stderr, "%s: %d %.300s\n", q.name, answer.Status, answer.Body)
		return "**refused**"
	}
	cell := milliseconds(best) + " / " + b.timeCommand(t, server, sc, q)
	if q.check == nil {
		return cell
	}
	return b.judged(cell, q.check([]byte(answer.Body)))
}

func (b *bench) timeCommand(t testing.TB, server *harness.Server, sc *scene, q question) string {
	const patience = 15 * time.Second
	if q.command == "" {
		return leftOut
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	name, rest, _ := strings.Cut(q.command, " ") // a later --from wins
	line := sc.fill(name+" --from START --to END "+rest, strings.Clone)
	command := exec.CommandContext(ctx, b.svcmap, append(strings.Fields(line), "--server", server.URL)...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	began := time.Now()
	err := command.Run()
	if ctx.Err() != nil {
		return "**over " + milliseconds(patience) + "**"
	} else if err != nil {
		err = fmt.Errorf("%s: %w: %s", line, err, &stderr)
	}
	return b.judged(milliseconds(time.Since(began)), err)
}

func milliseconds(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return fmt.Sprint(d.Milliseconds())
}
