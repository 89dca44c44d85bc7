package rollup

import (
	"errors"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// callBlock keeps whole sheets, and leaves their repeats to the compression.
type callBlock []Sheet

func packCalls(sheets []Sheet) ([]byte, error) {
	stored := &messages.CallBlock{}
	for _, sheet := range sheets {
		stored.Windows = append(stored.Windows, uint32(sheet.Window))
		stored.Origins = append(stored.Origins, sheet.Origin)
		stored.Sheets = append(stored.Sheets, sheet.Encoded)
	}
	return stored.MarshalVT()
}

func openCalls(plain []byte) (callBlock, error) {
	stored := &messages.CallBlock{}
	if err := stored.UnmarshalVTUnsafe(plain); err != nil {
		return nil, err
	}
	if len(stored.Origins) != len(stored.Windows) || len(stored.Sheets) != len(stored.Windows) {
		return nil, ErrDamaged
	}
	block := make(callBlock, len(stored.Windows))
	for i, w := range stored.Windows {
		block[i] = Sheet{Place{topology.Window(w), stored.Origins[i]}, stored.Sheets[i]}
	}
	return block, nil
}

func (b callBlock) sheets(span topology.Range) ([]Sheet, error) {
	return slices.DeleteFunc(slices.Clone(b), func(s Sheet) bool { return !span.Contains(s.Window) }), nil
}

func (b callBlock) addTo(sum sum, wanted func(Place) bool) error {
	for _, sheet := range b {
		if wanted(sheet.Place) {
			if err := sum.add(sheet.Encoded); err != nil {
				return err
			}
		}
	}
	return nil
}

// callSum has a table for each side that is wanted.
type callSum [2]calls.Table

func newCallSum(sides Sides) (sum callSum) {
	for side, wanted := range sides {
		if wanted {
			sum[side] = calls.Table{}
		}
	}
	return sum
}

func (s callSum) add(sheet []byte) error {
	for side, table := range s {
		if table != nil {
			block, err := calls.SideOf(sheet, topology.Side(side))
			calls.DropPulses(block)
			if err = errors.Join(err, table.AddBlock(block, false)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s callSum) sheet() ([]byte, error) {
	return calls.EncodeSheet(s[topology.Out].Block(), s[topology.In].Block())
}
