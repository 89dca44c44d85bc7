package topology

// SlotSeconds is the finest division of time. It divides a window.
const SlotSeconds = 10

// SlotsPerWindow is few enough for a SlotSet.
const SlotsPerWindow = WindowSeconds / SlotSeconds

// SlotSet has a bit for each slot of a window, from the lowest. Only records with a precise time set any.
//
// For traffic it holds the slots in which the callee showed a sign of life, and merges by OR, so that it does not matter how
// many observers saw them. Failed attempts are summed slot by slot, and it holds that one slot.
type SlotSet uint32

// SlotsAt reads one set of a stored column, which ends with the last that is not empty.
func SlotsAt(column []uint32, index int) SlotSet {
	if index >= len(column) {
		return 0
	}
	return SlotSet(column[index])
}

// PutSlots adds a set to such a column, at an index past its end.
func PutSlots(column []uint32, index int, slots SlotSet) []uint32 {
	if slots == 0 {
		return column
	}
	for len(column) < index {
		column = append(column, 0)
	}
	return append(column, uint32(slots))
}
