package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (f *serveFlags) addWatches(*pflag.FlagSet) {}

func watchCommands() []*cobra.Command { return nil }
