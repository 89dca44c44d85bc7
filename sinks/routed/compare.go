package routed

import (
	"bytes"
	"context"
	"slices"

	"github.com/svcmap/svcmap/sinks"
)

// comparePage compares the start of a range, and repairs the differences that no note of a later write explains.
func (c copier) comparePage(ctx context.Context, space sinks.Space, keys sinks.Range) (page sinks.Page, repaired int, err error) {
	shadow, err := c.shadow.Export(ctx, space, []sinks.Range{keys}, pageEntries)
	if err != nil {
		return page, 0, err
	}
	if shadow.Next != nil {
		keys.To = shadow.Next
	}
	if page, err = c.primary.Export(ctx, space, []sinks.Range{keys}, pageEntries); err != nil {
		return page, 0, err
	}
	if page.Next == nil {
		page.Next = shadow.Next
	} else {
		shadow.Entries = slices.DeleteFunc(shadow.Entries, func(entry sinks.Entry) bool { return bytes.Compare(entry.Key, page.Next) >= 0 })
	}
	wrong, err := c.unexplained(ctx, space, differences(page.Entries, shadow.Entries))
	if err != nil {
		return page, 0, err
	}
	return page, len(wrong), c.copyRanges(ctx, space, wrong)
}

// differences lists the keys at which two sorted lists disagree.
func differences(a, b []sinks.Entry) (keys []sinks.Range) {
	for len(a) > 0 || len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && bytes.Compare(b[0].Key, a[0].Key) < 0 {
			a, b = b, a
		}
		both := len(b) > 0 && bytes.Equal(a[0].Key, b[0].Key)
		if !both || a[0].Token != b[0].Token || !bytes.Equal(a[0].Value, b[0].Value) {
			keys = append(keys, sinks.Only(a[0].Key))
		}
		a = a[1:]
		if both {
			b = b[1:]
		}
	}
	return keys
}

func (c copier) unexplained(ctx context.Context, space sinks.Space, keys []sinks.Range) ([]sinks.Range, error) {
	for rest := sinks.Prefix([]byte(notePrefix)); len(keys) > 0 && rest.From != nil; {
		notes, err := c.primary.Scan(ctx, space.Namespace, space.ID, rest, pageEntries)
		if err != nil {
			return nil, err
		}
		pending, err := rangesIn(notes.Entries)
		if err != nil {
			return nil, err
		}
		keys = slices.DeleteFunc(keys, func(key sinks.Range) bool { return covers(pending, key.From) })
		rest.From = notes.Next
	}
	return keys, nil
}
