package main

import (
	"github.com/spf13/pflag"
)

func (f *serveFlags) addFollow(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Follow, "follow", nil, "`folder` that flow logs keep arriving in; repeatable")
}
