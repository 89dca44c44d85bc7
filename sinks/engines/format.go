package engines

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/stamp"
)

// FormatVersion is the version of all that this build stores. It lies beneath the wrappers, so any build can read it.
const FormatVersion = 2

const formatStamp = "format"

// ErrNewerFormat means that this build would misread the store.
var ErrNewerFormat = errors.New("the store was written by a newer svcmap")

func checkFormat(ctx context.Context, part sinks.Store) error {
	ours := strconv.Itoa(FormatVersion)
	found, err := stamp.Claim(ctx, part, formatStamp, ours)
	if found == "1" {
		// Format 2 only adds to it. The new stamp keeps out the builds that would ignore the additions.
		found, err = stamp.Replace(ctx, part, formatStamp, found, ours)
	}
	if err != nil {
		return fmt.Errorf("check the store's format: %w", err)
	}
	if found != ours {
		return fmt.Errorf("%w: its format is %q and this build reads %q; upgrade svcmap, or use another store",
			ErrNewerFormat, found, ours)
	}
	return nil
}
