package main

import "fmt"

func report(name string, u usage) {
	fmt.Printf("  %-24s %7.3f s wall %7.3f s CPU %6.0f MiB\n", name, u.Wall, u.CPU, u.PeakMiB)
}

func (b *bench) atLeast(what string, ratio, target float64) {
	b.verdict(ratio >= target, "%s: %.2fx, target at least %gx", what, ratio, target)
}

func (b *bench) atMost(what string, ratio, target float64) {
	b.verdict(ratio <= target, "%s: %.2fx, target at most %gx", what, ratio, target)
}

func (b *bench) verdict(met bool, format string, args ...any) {
	word := "met"
	if !met {
		word = "MISSED"
		b.missed++
	}
	fmt.Printf("  %-6s %s\n", word, fmt.Sprintf(format, args...))
}
