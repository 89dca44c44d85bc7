package aggregate

import (
	"iter"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// Rename puts in the place of each unnamed address of a window's totals the holder that was decided for it.
// Rows that come to share a key are left for Links to add up.
func Rename(totals *messages.Sums, w topology.Window, decisions *Decisions) {
	if len(decisions.holders) == 0 {
		return
	}
	r := renamer{Sums: totals, window: w, holders: decisions.holders, numbers: map[string]uint32{}, times: map[Key]Times{}}
	for i, endpoint := range totals.Endpoints {
		r.numbers[endpoint] = uint32(i)
		r.byNumber = append(r.byNumber, r.holders[topology.Endpoint(endpoint)])
	}
	for _, row := range r.timedRows() {
		if r.changesHands(row.Caller) || r.changesHands(row.Callee) || r.via(row) != nil {
			row.Times.Merge(r.times[pairAndSlot(row)])
			r.times[pairAndSlot(row)] = row.Times
		}
	}
	for i, row := range r.timedRows() {
		r.rename(row)
		totals.Callers[i] = row.Caller
		totals.Callees[i] = row.Callee
		totals.Observation[i] = row.Observation
		totals.Traits[i], totals.OtherPorts[i] = row.pack()
		topology.AppendEnds(totals.Counts[:topology.CountsEach*i], &row.Ends)
	}
}

type renamer struct {
	*messages.Sums
	window   topology.Window
	holders  map[topology.Endpoint]*messages.Holders
	byNumber []*messages.Holders
	numbers  map[string]uint32
	// times is by pair and slot, because how those are divided into rows depends on what each source had learned.
	times map[Key]Times
}

func pairAndSlot(row *Row) Key {
	return Key{Caller: min(row.Caller, row.Callee), Callee: max(row.Caller, row.Callee), Slot: row.Slot}
}

func (r *renamer) timedRows() iter.Seq2[int, *Row] {
	return func(yield func(int, *Row) bool) {
		first := 0
		for rows := range rowsOf(r.Sums) {
			for i := range rows {
				if rows[i].Times != (Times{}) && !yield(first+i, &rows[i]) {
					return
				}
			}
			first += len(rows)
		}
	}
}

func (r *renamer) changesHands(endpoint uint32) bool {
	changes := func(t Timeline) bool {
		during := t.During(r.window.Stretch())
		return len(during) > 0 && during.Throughout(r.window.Stretch()) == nil
	}
	holders := r.byNumber[endpoint]
	return changes(holders.GetTenures()) ||
		slices.ContainsFunc(holders.GetGuests(), func(g *messages.Guests) bool { return changes(g.Tenures) })
}

func (r *renamer) via(row *Row) Timeline {
	if row.Observation == 0 {
		return nil
	}
	return r.holders[ObservationAt(r.Sums, row.Observation).Via].GetTenures()
}

func (r *renamer) rename(row *Row) {
	row.Times.Merge(r.times[pairAndSlot(row)])
	when := row.Times.In(r.window)
	caller := holderOf(r.byNumber[row.Caller], row.callersPort(), when)
	callee := holderOf(r.byNumber[row.Callee], row.Port, when)
	row.Caller = r.number(row.Caller, caller)
	row.Callee = r.number(row.Callee, callee)
	reversed := row.HeedPorts(caller.GetPorts(), callee.GetPorts())
	via := r.via(row).Throughout(when)
	if row.Observation == 0 || !reversed && via == nil {
		return
	}
	observation := ObservationAt(r.Sums, row.Observation)
	switch {
	case observation.Guest:
	case observation.Open(): // its traffic stands at the caller's end, whichever that is
		slices.Reverse(observation.Addresses[:])
		slices.Reverse(row.Ends[:])
	case via == nil:
	case topology.Endpoint(via.Holder).Kind().Intermediary():
		observation.Vantage = topology.AtGateway
		observation.Via = topology.Endpoint(via.Holder)
	default:
		observation.Vantage = topology.AtRelay
	}
	row.Observation = AppendObservation(r.Sums, &observation, nil)
}

func (r *renamer) number(endpoint uint32, t *messages.Tenure) uint32 {
	if t == nil {
		return endpoint
	}
	number, known := r.numbers[t.Holder]
	if !known {
		number = uint32(len(r.Endpoints))
		r.numbers[t.Holder] = number
		r.Endpoints = append(r.Endpoints, t.Holder)
	}
	return number
}

// HeedPorts decides a row's direction as its source would have, had it known the ports that the ends declare.
func (r *Row) HeedPorts(caller, callee []uint32) (reversed bool) {
	if len(caller)+len(callee) == 0 || r.Basis < topology.ByRepeatedPort || r.Basis > topology.ByFirstSender {
		return false
	}
	least := r.Least
	greatest := r.Greatest
	if r.Basis == topology.ByFirstSender {
		least = r.Port
		greatest = r.Port
	}
	reversed = slices.Contains(caller, uint32(least)) && slices.Contains(caller, uint32(greatest))
	if reversed == slices.Contains(callee, uint32(r.Port)) {
		return false
	}
	r.Basis = topology.ByDeclaredPort
	if reversed {
		r.Caller, r.Callee, r.Port = r.Callee, r.Caller, least
		slices.Reverse(r.Ends[:])
	}
	return reversed
}
