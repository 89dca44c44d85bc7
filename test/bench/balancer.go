package main

import (
	"encoding/json"
	"fmt"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
)

// sharedBalancer scores the edges behind one listener, on ten seeds for each run. No test uses these seeds.
func sharedBalancer(b *bench) error {
	const firstSeed, seedsPerRun = 20_000, 10
	var all simulator.Score
	for _, c := range simulator.BalancerCases() {
		var score simulator.Score
		var cpu float64
		seeds := b.runs * seedsPerRun
		for n := range seeds {
			used, err := b.scoreFleet(c.Config(uint64(firstSeed+n)).Generate(), &score, &all)
			if err != nil {
				return err
			}
			cpu += used.CPU / float64(seeds)
		}
		b.verdict(score.Precision() >= c.Precision && score.Recall() >= c.Recall,
			"%-28s precision %.3f, recall %.3f of %d pairs, %.2f s CPU a map; targets %g and %g",
			c.Name, score.Precision(), score.Recall(), score.True, cpu, c.Precision, c.Recall)
	}
	for _, band := range all.Bands {
		drawn := float64(max(band.Drawn, 1))
		fmt.Printf("  of %d edges with a mean confidence of %.2f, %.2f are true\n", band.Drawn, band.Confidence/drawn, float64(band.Right)/drawn)
	}
	return nil
}

func (b *bench) scoreFleet(fleet *simulator.Fleet, scores ...*simulator.Score) (usage, error) {
	d, err := b.datasetIn("balancer", fleet)
	if err != nil {
		return usage{}, err
	}
	if err := d.cache(inventoryFile, fleet.WriteInventory); err != nil {
		return usage{}, err
	}
	j := b.mapJob(d, "-")
	j.stdin = d.log(plainLog)
	j.check = func(output []byte) error {
		var m servicemap.Map
		err := json.Unmarshal(output, &m)
		for _, score := range scores {
			score.Add(d.truth, &m)
		}
		return err
	}
	return j.measure()
}
