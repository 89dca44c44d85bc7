package simulator

import "github.com/svcmap/svcmap/internal/servicemap"

// Score counts the edges of maps against the truth.
type Score struct {
	True, Drawn, Right int
	// Bands counts the drawn edges by their confidence, in fifths.
	Bands [5]Band
}

// Band is edges of about the same confidence. It is calibrated if the sum of their confidences is near Right.
type Band struct {
	Drawn, Right int
	Confidence   float64
}

// Add counts one more map.
func (s *Score) Add(truth *Truth, m *servicemap.Map) {
	right := map[pair]int{}
	for _, e := range truth.Edges {
		right[pair{e.Source, e.Target}] = 1
	}
	s.True += len(truth.Edges)
	for _, e := range m.Edges {
		band := &s.Bands[min(int(e.Confidence*5), 4)]
		n := right[pair{e.Source, e.Target}]
		s.Drawn++
		s.Right += n
		*band = Band{band.Drawn + 1, band.Right + n, band.Confidence + e.Confidence}
	}
}

// Precision is the fraction of the drawn edges that are true.
func (s *Score) Precision() float64 { return float64(s.Right) / float64(s.Drawn) }

// Recall is the fraction of the true edges that are drawn.
func (s *Score) Recall() float64 { return float64(s.Right) / float64(s.True) }

// BalancerCase is a difficulty, and the least precision and recall that maps of it must have.
type BalancerCase struct {
	Name              string
	Precision, Recall float64
	change            func(*Balancer)
}

// Config returns the case with a seed.
func (c BalancerCase) Config(seed uint64) Balancer {
	config := SharedBalancer(seed)
	c.change(&config)
	return config
}

// BalancerCases lists variations of SharedBalancer.
func BalancerCases() []BalancerCase {
	const recall = 0.98
	return []BalancerCase{
		{"18 callers, 10 backends", 0.95, recall, func(*Balancer) {}},
		{"100 callers", 0, recall, func(b *Balancer) { b.Callers = 100 }},
		{"health checks", 0, recall, func(b *Balancer) { b.HealthChecks = 1 }},
		{"callers 1,000x apart", 0, recall, func(b *Balancer) { b.Spread = 1000 }},
		{"routes that change midway", 0, recall, func(b *Balancer) { b.Moving = 6 }},
		{"stamps up to 60 s apart", 0, recall, func(b *Balancer) {
			b.Lag = 60
			b.Calls = 6
		}},
		{"compression", 0, recall, func(b *Balancer) { b.Compressed = true }},
		{"unseen callers", 0, recall, func(b *Balancer) { b.Unseen = 4 }},
		{"callers that move together", 0, recall, func(b *Balancer) { b.Twins = 3 }},
		{"single calls", 0, 0, func(b *Balancer) { b.Rare = 3 }},
		{"shares that stray by 30%", 0, recall, func(b *Balancer) { b.Jitter = 0.3 }},
		{"three hours", 0, recall, func(b *Balancer) { b.Windows = 36 }},
	}
}
