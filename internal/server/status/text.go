package status

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/svcmap/svcmap/internal/render"
)

// shownHead is how much of a bad message a table shows.
const shownHead = 60

// WriteText writes the status for people.
func (c *Cluster) WriteText(w io.Writer) error {
	freshness := "No round has finished yet."
	if c.AsOf != nil {
		freshness = fmt.Sprintf("The map is %.1f s behind what was acknowledged; windows waiting: %d.", c.LagSeconds, c.WaitingWindows)
	}
	lines := append([]string{render.Text(c.HeldUpBy.Detail), freshness}, c.warnings()...)
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	tables := []*render.Table{c.memberTable(), c.actorTable()}
	if len(c.Topics) > 0 {
		tables = append(tables, c.topicTable())
	}
	return errors.Join(err, render.Tables(w, tables...))
}

// warnings tells of what is wrong, though it may hold nothing up.
func (c *Cluster) warnings() (lines []string) {
	if answering := c.answering(); answering < len(c.Members) {
		lines = append(lines, fmt.Sprintf("%d of %d members answer.", answering, len(c.Members)))
	}
	for _, m := range c.Members {
		if m.CutOff {
			lines = append(lines, fmt.Sprintf("Member %s is cut off from its peers.", render.Text(m.Address)))
		}
	}
	for _, lane := range c.HeldLanes {
		lines = append(lines, lane.String())
	}
	for _, rewind := range c.StoreRewinds {
		const format = "The store went back in time: records acknowledged from %s to %s may be lost."
		lines = append(lines, fmt.Sprintf(format, render.Time(rewind.From), render.Time(rewind.To)))
	}
	return lines
}

func (c *Cluster) answering() (n int) {
	for _, m := range c.Members {
		if m.Reachable {
			n++
		}
	}
	return n
}

// newTable has some columns of text, then some of numbers, and then a note that is left out when no row has one.
func newTable(texts []string, note string, numbers ...string) *render.Table {
	var columns []render.Column
	for _, title := range texts {
		columns = append(columns, render.Column{Title: title, Optional: true})
	}
	for _, title := range numbers {
		columns = append(columns, render.Column{Title: title, Right: true})
	}
	return render.NewTable(append(columns, render.Column{Title: note, Optional: true})...)
}

func count[T int | int64 | uint64 | float64](n T) string { return render.Count(uint64(n)) }

func (c *Cluster) memberTable() *render.Table {
	table := newTable([]string{"MEMBER", "URL"}, "PROBLEM", "LOAD", "CORES", "MEMORY", "RECORDS/S", "CREDIT")
	for _, m := range c.Members {
		if !m.Reachable {
			table.Add(m.Address, m.URL, "", "", "", "", "", "UNREACHABLE: "+m.Error)
			continue
		}
		table.Add(m.Address, m.URL, fmt.Sprintf("%.0f%%", 100*m.LoadShare), fmt.Sprintf("%.2f", m.Cores), render.Bytes(m.MemoryBytes),
			count(m.RecordsPerSecond), render.Bytes(m.CreditUsed)+" of "+render.Bytes(m.CreditLimit))
	}
	return table
}

// actorTable has a column for each member, and a row for each kind that any of them knows.
func (c *Cluster) actorTable() *render.Table {
	var addresses, kinds []string
	cells := map[string][]string{}
	for i, m := range c.Members {
		addresses = append(addresses, m.Address)
		for _, kind := range m.Actors {
			if cells[kind.Kind] == nil {
				kinds = append(kinds, kind.Kind)
				cells[kind.Kind] = make([]string, len(c.Members))
			}
			cells[kind.Kind][i] = fmt.Sprintf("%s (%s)", count(kind.Active), count(kind.MailboxDepth))
		}
	}
	table := newTable([]string{"ACTORS (MAILBOX DEPTH)"}, "", addresses...)
	for _, kind := range kinds {
		table.Add(append([]string{kind}, cells[kind]...)...)
	}
	return table
}

func (c *Cluster) topicTable() *render.Table {
	table := newTable([]string{"REGION", "TOPIC"}, "PROBLEM", "PARTITIONS", "LAG", "MESSAGES/S", "BAD", "LOST")
	for _, t := range c.Topics {
		problem := ""
		if t.Disconnected > 0 {
			problem = "disconnected: " + t.Error
		} else if t.Paused > 0 {
			problem = "paused"
		}
		table.Add(t.Region, t.Topic, count(t.Partitions), count(t.Lag), count(t.MessagesPerSecond), count(t.BadMessages), count(t.LostOffsets), problem)
	}
	return table
}

// WriteText writes the list for people.
func (b *BadMessages) WriteText(w io.Writer) error {
	if len(b.Messages) == 0 {
		_, err := fmt.Fprintln(w, "No bad messages are kept.")
		return err
	}
	table := newTable([]string{"SEEN", "REGION", "TOPIC", "BEGINS"}, "ERROR", "PARTITION", "OFFSET", "SIZE")
	for _, m := range b.Messages {
		table.Add(render.Time(m.Seen), m.Region, m.Topic, strconv.Quote(string(m.Head[:min(len(m.Head), shownHead)])),
			fmt.Sprint(m.Partition), fmt.Sprint(m.Offset), render.Bytes(uint64(m.Size)), m.Error)
	}
	return table.Write(w)
}
