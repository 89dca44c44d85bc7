package topology

const (
	// SlotSeconds is the finest division of time. It divides a minute.
	SlotSeconds = 10
	// SlotsPerMinute divides SlotsPerWindow.
	SlotsPerMinute = 60 / SlotSeconds
	// SlotsPerWindow is few enough for a SlotSet.
	SlotsPerWindow = WindowSeconds / SlotSeconds
)

// SlotSet has a bit for each slot of a window, from the lowest.
type SlotSet uint32

// Has takes a slot that counts from the window's start.
func (s SlotSet) Has(slot int) bool { return s&(1<<slot) != 0 }

// SlotsAt reads one set of a stored column, which ends with the last that is not empty.
func SlotsAt(column []uint32, index int) SlotSet { return SlotSet(sparseAt(column, index)) }

// SpreadAt reads one spread of such a column.
func SpreadAt(column [][]byte, index int) Spread { return sparseAt(column, index) }

func sparseAt[T any](column []T, index int) (value T) {
	if index < len(column) {
		return column[index]
	}
	return value
}

// PutSlots adds a set to such a column, at an index past its end.
func PutSlots(column []uint32, index int, slots SlotSet) []uint32 {
	if slots == 0 {
		return column
	}
	return putSparse(column, index, uint32(slots))
}

// PutSpread does so with a spread.
func PutSpread(column [][]byte, index int, spread Spread) [][]byte {
	if len(spread) == 0 {
		return column
	}
	return putSparse(column, index, []byte(spread))
}

func putSparse[T any](column []T, index int, value T) []T {
	return append(append(column, make([]T, index-len(column))...), value)
}
