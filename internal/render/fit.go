package render

import (
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// writeFits shows the latest fit through each intermediary. Earlier ones mostly say the same.
func writeFits(p printer, x *servicemap.Explanation) {
	for i, fit := range x.Fits {
		if i+1 < len(x.Fits) && x.Fits[i+1].Via == fit.Via {
			continue
		}
		p.printf("\nFit of the %s to %s on those of the callers of %s\n", fit.Measure, Text(x.Target), Text(fit.Via))
		p.printf("%d windows, from %s to %s. It explains %s of the variance, and %s of the volume is steady.\n",
			fit.Windows, Time(fit.From), Time(fit.To), percent(fit.Explained), percent(fit.Steady))
		fitTable(fit.Terms).print(p)
	}
}

func fitTable(terms []servicemap.FitTerm) *Table {
	table := NewTable(Column{Title: "CALLER"}, Column{Title: "VERDICT"}, Column{Title: "ITS SHARE", Right: true}, Column{Title: "ERROR", Right: true},
		Column{Title: "CONFIDENCE", Right: true, Optional: true}, Column{Title: "FROM", Optional: true}, Column{Title: "UNTIL", Optional: true})
	bound := func(t *time.Time) string {
		if t == nil {
			return ""
		}
		return Time(*t)
	}
	for _, term := range terms {
		var confidence string
		if term.Confidence > 0 {
			confidence = percent(term.Confidence)
		}
		table.Add(term.Caller, term.Verdict, fmt.Sprintf("%.1f%%", 100*term.Share), fmt.Sprintf("%.1f%%", 100*term.Error),
			confidence, bound(term.From), bound(term.Until))
	}
	return table
}
