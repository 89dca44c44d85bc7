package main

import (
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/server"
)

func (f *serveFlags) addFollow(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Follow, "follow", nil,
		"`folder`, or s3://BUCKET[/PREFIX][?region=R][&endpoint=URL][&credentials=environment|profile|role], that flow logs keep arriving in; repeatable")
	flags.StringVar(&f.Following.AccessKey, "follow-access-key", "", "access `key` for the followed buckets whose URLs name no credentials")
	flags.StringVar(&f.Following.SecretKey, "follow-secret-key", "", "its secret `key`")
	flags.DurationVar(&f.Following.Poll, "follow-poll", server.DefaultFollowPoll, "time between listings of today's folders in a bucket")
	flags.IntVar(&f.Following.Days, "follow-days", server.DefaultFollowDays, "how many `days` before today to read in a bucket whose folders are dated")
	config.Secret(flags, "follow-secret-key")
}
