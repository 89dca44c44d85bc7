package ipc_test

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/layers/ipc/ipctest"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// script reads "series@seconds=value" words. The series are ok and bad at one pod, other at a second pod, and up.
func script(t *testing.T, text string) *ipc.Collector {
	series := map[string]ipctest.Labels{
		"ok":    ipctest.Istio("istio_requests_total", "source", "web", "cart", "instance", "a"),
		"bad":   ipctest.Istio("istio_requests_total", "source", "web", "cart", "instance", "a", "response_code", "500"),
		"other": ipctest.Istio("istio_requests_total", "source", "web", "cart", "instance", "b"),
		"up":    {"__name__": "up", "instance": "a"},
	}
	c := collect()
	for word := range strings.FieldsSeq(text) {
		parts := strings.FieldsFunc(word, func(r rune) bool { return r == '@' || r == '=' })
		seconds, err := strconv.ParseInt(parts[1], 10, 64)
		require.NoError(t, err)
		value, err := strconv.ParseFloat(parts[2], 64)
		if err != nil {
			value = math.Float64frombits(ipc.StaleMarker)
		}
		_, err = decode.RemoteWrite1(ipctest.Encode(1, ipctest.Sample{Labels: series[parts[0]], Millis: (noon + seconds) * 1000, Value: value}), c)
		require.NoError(t, err)
	}
	return c
}

func TestCounting(t *testing.T) {
	for name, c := range map[string]struct{ script, server, files string }{
		"a lone scrape":                      {"ok@0=100 other@5=10", "", "110/0"},
		"a first scrape is a baseline":       {"ok@0=100 ok@15=130", "30/0", "30/0"},
		"a decrease is a reset":              {"ok@0=100 ok@15=110 ok@30=4 ok@45=9", "19/0", "19/0"},
		"a reset hides behind no sum":        {"ok@0=100 other@0=0 ok@15=5 other@15=200", "205/0", "205/0"},
		"a new target is a baseline too":     {"ok@0=1 ok@15=2 other@15=900 other@30=901", "2/0", "2/0"},
		"a repeat counts once":               {"ok@0=1 ok@15=5 ok@15=5 ok@0=1", "4/0", "4/0"},
		"a late sample shows a reset":        {"ok@0=10 ok@30=12 ok@15=3", "12/0", "12/0"},
		"a failed scrape is bridged":         {"ok@0=100 up@15=0 ok@15=stale ok@30=120", "20/0", "20/0"},
		"a series returns from zero":         {"ok@0=100 ok@15=stale ok@30=7", "7/0", "7/0"},
		"a long gap is bridged":              {"ok@0=1 ok@15=2 ok@3600=500 ok@3615=501", "500/0", "500/0"},
		"a gap of a day is bridged":          {"ok@0=1 ok@86400=500", "499/0", "499/0"},
		"a longer one is a new baseline":     {"ok@0=1 ok@15=2 ok@86700=500 ok@86715=501", "2/0", "500/0"},
		"a reset in a gap":                   {"ok@0=100 ok@3600=7", "7/0", "7/0"},
		"a series is born in a gap":          {"ok@0=1 ok@3600=5 bad@3600=2", "6/2", "6/2"},
		"series stop in different windows":   {"ok@290=1 bad@290=900 ok@305=2 ok@3600=5 bad@3600=901", "5/1", "5/1"},
		"up comes back first":                {"ok@0=100 up@3585=1 ok@3600=107", "7/0", "7/0"},
		"the first series of a target":       {"up@0=1 ok@15=3", "3/0", "3/0"},
		"a failed scrape shows nothing":      {"up@0=0 ok@15=300 ok@30=301", "1/0", "1/0"},
		"a late first scrape undoes a birth": {"ok@0=1 ok@15=1 bad@15=900 bad@0=899", "1/1", "1/1"},
		// https://github.com/prometheus/prometheus/issues/7249
		"an error series is born above zero": {"ok@0=100 ok@15=110 bad@15=2 ok@30=120 bad@30=2", "22/2", "22/2"},
	} {
		t.Run(name, func(t *testing.T) {
			for whole, want := range map[bool]string{false: c.server, true: c.files} {
				assert.Equal(t, want, strings.TrimPrefix(brief(edges(t, script(t, c.script), whole)), "shop/web>shop/cart "), "whole: %v", whole)
			}
		})
	}
}

func TestAnIncreaseAcrossWindowsCountsOnce(t *testing.T) {
	tables := windows(t, script(t, "ok@280=10 ok@295=11 ok@310=31 ok@325=331"), false)
	first := topology.WindowAt(noon)
	assert.Equal(t, "shop/web>shop/cart 1/0", brief(read(tables[first])))
	assert.Equal(t, "shop/web>shop/cart 320/0", brief(read(tables[first+1])))
}

func TestAChangedMappingAppliesFromTheNextWindow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mappings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`mappings: [{name: istio, side: caller, requests: istio_requests_total, caller: shop/web, callee: basket}]`), 0o600))
	table, err := mapping.Load(path)
	require.NoError(t, err)
	c := collect()
	decode.Exposition([]byte(expand("ISTIO{SRC,WEB,CART} 1 1767268800\nISTIO{SRC,WEB,CART} 3 1767268815")), nil, c)
	c.Catalog = ipc.NewCatalog(table)
	decode.Exposition([]byte(expand("ISTIO{SRC,WEB,CART} 10 1767269100")), nil, c)
	assert.Equal(t, "shop/web>basket 7/0, shop/web>shop/cart 2/0", brief(edges(t, c, false)))
}

func TestEverySampleIsAccountedFor(t *testing.T) {
	c := script(t, "ok@0=1 ok@15=stale ok@30=-1 ok@45=NaN ok@60=Inf up@0=1")
	c.Now = noon * 1e9
	decode.Exposition([]byte(expand(`
		ISTIO{SRC,WEB,CART} 1 1867268800000
		ISTIO{SRC,WEB} 1
		ISTIO{SRC,WEB,CART
		istio_request_duration_seconds_bucket{SRC,WEB,CART} 1
		go_threads 4`)), nil, c)
	assert.EqualValues(t, 1, c.Records().Accepted)
	assert.Equal(t, map[string]uint64{"stale": 1, "malformed": 5, "irrelevant": 2, "future": 1, "unnamed": 1}, c.Records().Skipped)
}
