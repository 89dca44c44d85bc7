package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (f *serveFlags) addStorage(*pflag.FlagSet) {}

func storeCommand() *cobra.Command { return &cobra.Command{Use: "store"} }
