package spread

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// ErrChanged means that the databases are not those that the data was spread over.
var ErrChanged = errors.New("the list of databases has changed; give the same ones in the same order as at first")

const (
	// placeStamp is "2 of 3 in store NAME", where the name is random and tells one store's parts from another's.
	placeStamp = "place"
	// completeStamp goes into the first part once all have their place. Before that an empty part is new, and after
	// that it is a mistake.
	completeStamp = "complete"
	beforeName    = " in store "
)

// enrol is safe when several members run it at once, or one dies half way. It stamps nothing if it finds a change.
func enrol(ctx context.Context, parts []sinks.Engine) error {
	complete, err := stamp.Read(ctx, parts[0], completeStamp)
	if err != nil {
		return err
	}
	stamps, err := readPlaces(ctx, parts)
	if err != nil {
		return err
	}
	for i, found := range stamps {
		if found == "" && complete == "" {
			continue
		}
		if err := checkPlace(found, i, len(parts), nameIn(stamps[0])); err != nil {
			return err
		}
	}
	return claimPlaces(ctx, parts)
}

// readPlaces goes against the order of stamping, so it never finds a later part stamped and the first one not yet.
func readPlaces(ctx context.Context, parts []sinks.Engine) (stamps []string, err error) {
	stamps = make([]string, len(parts))
	for i, part := range slices.Backward(parts) {
		if stamps[i], err = stamp.Read(ctx, part, placeStamp); err != nil {
			return nil, err
		}
	}
	return stamps, nil
}

func claimPlaces(ctx context.Context, parts []sinks.Engine) error {
	name := rand.Text()
	for i, part := range parts {
		found, err := stamp.Claim(ctx, part, placeStamp, describe(i, len(parts), name))
		if err != nil {
			return err
		}
		if i == 0 {
			name = nameIn(found)
		}
		if err := checkPlace(found, i, len(parts), name); err != nil {
			return err
		}
	}
	_, err := stamp.Claim(ctx, parts[0], completeStamp, "yes")
	return err
}

func describe(index, count int, name string) string {
	return fmt.Sprintf("%d of %d%s%s", index+1, count, beforeName, name)
}

func nameIn(place string) string {
	_, name, _ := strings.Cut(place, beforeName)
	return name
}

func checkPlace(found string, index, count int, name string) error {
	place, foundName, _ := strings.Cut(found, beforeName)
	switch {
	case found == describe(index, count, name):
		return nil
	case found == "":
		return fmt.Errorf("%w: database %d of %d is empty", ErrChanged, index+1, count)
	case found == describe(index, count, foundName):
		return fmt.Errorf("%w: databases 1 and %d were never used together", ErrChanged, index+1)
	default:
		return fmt.Errorf("%w: database %d of %d was set up as %s", ErrChanged, index+1, count, place)
	}
}
