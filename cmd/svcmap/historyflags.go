package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/graph/rollup"
)

type historyFlags struct {
	retention    []string
	coldAfter    string
	compactAfter time.Duration
}

func (f *historyFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.retention, "retention", nil,
		"how long to keep history, as `[WHAT=]AGE`, such as 2y, 5m=30d, trace.1h=14d or spans=3d; repeatable. It only lengthens the store's (at first: 5m=14d,1h=92d,spans=7d,13mo)")
	flags.StringVar(&f.coldAfter, "cold-after", "", "`age`, such as 2d, at which five-minute history moves to --blobs as Parquet (default: never)")
	flags.DurationVar(&f.compactAfter, "compact-after", rollup.DefaultCompactAfter, "how long six hours that are over must get no record before they are compacted")
}

func (f *historyFlags) resolve() (policy rollup.Policy, err error) {
	policy.CompactAfter = f.compactAfter
	if f.compactAfter <= 0 {
		return policy, errors.New("--compact-after must be above zero")
	}
	if policy.Retention, err = rollup.ParseRetention(f.retention...); err != nil {
		return policy, fmt.Errorf("--retention: %w", err)
	}
	policy.RetentionOmitted = strings.TrimSpace(strings.Join(f.retention, "")) == ""
	if f.coldAfter != "" {
		if policy.ColdAfter, err = rollup.ParseAge(f.coldAfter); err != nil {
			return policy, fmt.Errorf("--cold-after: %w", err)
		}
	}
	return policy, nil
}
