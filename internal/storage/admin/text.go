package admin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
)

const shownDays = 7

func size(n int64) string { return render.Bytes(uint64(max(n, 0))) }

func change(n *int64) string {
	switch {
	case n == nil:
		return ""
	case *n < 0:
		return "-" + size(-*n)
	}
	return "+" + size(*n)
}

// Describe says in a few words what a backup or a store holds.
func Describe(c backup.Contents) string {
	return fmt.Sprintf("%s entries (%s) and %s blobs (%s)", render.Count(uint64(c.Entries)), size(c.EntryBytes), render.Count(uint64(c.Blobs)), size(c.BlobBytes))
}

// WriteText writes the status for people.
func (s *StoreStatus) WriteText(w io.Writer) error {
	var lines []string
	if s.Refusal != "" {
		lines = append(lines, "New records are REFUSED: "+s.Refusal+".", RoomAdvice)
	}
	lines = append(lines, fmt.Sprintf("The store holds about %s.", size(s.TotalBytes)))
	for _, engine := range s.Engines {
		lines = append(lines, engine.describe())
	}
	if s.Rollup.Rows > 0 {
		lines = append(lines, fmt.Sprintf("Rollup: since it started, this member has summed %s records into %s rows (%.1f to 1).",
			render.Count(s.Rollup.Records), render.Count(s.Rollup.Rows), s.Rollup.Ratio))
	}
	if !s.KnownTime.IsZero() {
		lines = append(lines, fmt.Sprintf("The clock is in doubt: by the store's own past it is %s, and nothing expires by a later time. "+
			"If the clock is right, wait or run `svcmap store retention --trust-clock`.", render.Time(s.KnownTime)))
	}
	if s.ColdAfter != "" {
		lines = append(lines, fmt.Sprintf("Five-minute blocks go to the cold tier after %s.", s.ColdAfter))
	}
	err := writeLines(w, append(lines, s.Describe()...))
	tables := []*render.Table{s.areaTable(), retentionTable(s.Retention), s.growthTable()}
	if len(s.Engines) > 1 {
		tables = append(tables, s.namespaceTable())
	}
	return errors.Join(err, render.Tables(w, tables...))
}

func writeLines(w io.Writer, lines []string) (err error) {
	for i := 0; i < len(lines) && err == nil; i++ {
		_, err = fmt.Fprintln(w, render.Text(lines[i]))
	}
	return err
}

func (e StoreEngine) describe() string {
	text := fmt.Sprintf("On disk, %s takes %s", e.Engine, size(e.UsedBytes))
	if e.BytesPerDay != nil {
		text += fmt.Sprintf(" (%s a day)", change(e.BytesPerDay))
	}
	if e.FreeBytes == nil {
		return text + "; give the server --store-capacity to learn when it will be full."
	}
	text += fmt.Sprintf(" and has %s free", size(*e.FreeBytes))
	switch {
	case *e.FreeBytes == 0:
		return text + ": it is FULL."
	case !e.FullAt.IsZero():
		return text + "; at this rate it is full by " + render.Time(e.FullAt) + "."
	case e.BytesPerDay == nil:
		return text + "; it has not been measured for long enough to say when it will be full."
	}
	return text + "; at this rate it will not fill within five years."
}

func (s *StoreStatus) areaTable() *render.Table {
	figure := func(title string) render.Column { return render.Column{Title: title, Right: true, Optional: true} }
	table := render.NewTable(render.Column{Title: "LAYER"}, render.Column{Title: "CONTENT"},
		render.Column{Title: "SIZE", Right: true}, figure("DAYS HELD"), figure("SIZE OF A DAY"), figure("DAILY GROWTH"))
	for _, area := range s.Areas {
		var days, each string
		if area.HistoryDays > 0 {
			days = fmt.Sprint(area.HistoryDays)
			each = size(area.BytesPerHistoryDay)
		}
		table.Add(cmp.Or(area.Layer, "all"), area.Name, size(area.Bytes), days, each, change(area.BytesPerDay))
	}
	return table
}

// retentionTable has a row for each layer, and a column for each thing that any of them keeps.
func retentionTable(rules []StoreRule) *render.Table {
	var layers []string
	columns := []render.Column{{Title: "KEPT FOR"}}
	kept := map[[2]string]string{}
	for _, rule := range rules {
		if column := (render.Column{Title: rule.Name, Right: true}); !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
		layers = append(layers, rule.Layer)
		kept[[2]string{rule.Layer, rule.Name}] = rule.Kept
	}
	table := render.NewTable(columns...)
	for i, layer := range layers {
		if slices.Index(layers, layer) == i {
			row := []string{layer}
			for _, column := range columns[1:] {
				row = append(row, kept[[2]string{layer, column.Title}])
			}
			table.Add(row...)
		}
	}
	return table
}

func (s *StoreStatus) growthTable() *render.Table {
	table := render.NewTable(render.Column{Title: "DAY"}, render.Column{Title: "GROWTH", Right: true}, render.Column{Title: "SIZE", Right: true})
	for _, day := range s.Growth[max(len(s.Growth)-shownDays, 0):] {
		table.Add(day.Day, change(&day.GrowthBytes), size(day.EndBytes))
	}
	return table
}

func (s *StoreStatus) namespaceTable() *render.Table {
	table := render.NewTable(render.Column{Title: "NAMESPACE"}, render.Column{Title: "SIZE", Right: true}, render.Column{Title: "ENGINE"})
	for _, namespace := range s.Namespaces {
		table.Add(namespace.Name, size(namespace.Bytes), namespace.Engine)
	}
	return table
}

// WriteText writes the verdict for people.
func (v *StoreCheck) WriteText(w io.Writer) error {
	if len(v.Problems) == 0 {
		return writeLines(w, []string{"The store reads without fault: " + Describe(v.Contents) + "."})
	}
	return writeLines(w, v.Problems)
}

func (m *Migration) title() string {
	return fmt.Sprintf("%s from %s to %s", cmp.Or(strings.Join(m.Namespaces, ", "), "everything"), m.From, m.To)
}
