//go:build !linux

package agent

import (
	"context"
	"errors"
)

// Run says that this system has no eBPF.
func Run(context.Context, Config) error { return errors.New("the agent needs Linux 6.6 or later") }
