package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/agent"
	"github.com/svcmap/svcmap/internal/base/config"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/server/pipeline"
)

type agentFlags struct {
	agent.Config
	server serverFlags
	topic  string
	log    logFlags
}

func agentCommand() *cobra.Command {
	var f agentFlags
	command := &cobra.Command{
		Use:   "agent",
		Short: "Report this Linux machine's connections, where there are no flow logs",
		Long: "Sum TCP and UDP connections with eBPF, and send them to a server or to Kafka. It names\n" +
			"processes, and reads no payload but DNS answers.\n" +
			"It needs Linux 6.6 or later, and root or the capabilities CAP_BPF and CAP_NET_ADMIN.",
		Example: `  sudo svcmap agent --server https://svcmap.example.com --token-file ingest.token
  sudo svcmap agent --kafka 'kafka://broker:9092/flows' --network prod-eu`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := f.resolve(command.Flags().Changed("server")); err != nil {
				return err
			}
			return failed(agent.Run(untilSignal(command.Context()), f.Config))
		},
	}
	f.add(command.Flags())
	return command
}

func (f *agentFlags) add(flags *pflag.FlagSet) {
	f.server.add(flags)
	f.log.add(flags)
	f.Spool = 32 << 20
	flags.StringVar(&f.topic, "kafka", "", "send to this `URL` instead of a server: kafka://HOST:PORT/TOPIC")
	flags.StringSliceVar(&f.Interfaces, "interface", nil, "watch only the interfaces that match this `pattern`; may be repeated")
	flags.StringVar(&f.Observer, "observer", "", "this machine's `name`, unique among agents (default the host name)")
	flags.StringVar(&f.Network, "network", "", "`name` of the VPC or cluster in which the addresses are unique")
	flags.BoolVar(&f.Processes, "processes", true, "name the services on this machine, and report their calls over loopback")
	flags.StringVar(&f.Cgroup, "cgroup", "", "name only the processes in this cgroup's `folder` and below (default all)")
	flags.StringVar(&f.DockerData, "docker-data", "/var/lib/docker", "`folder` in which Docker keeps the names of containers")
	flags.BoolVar(&f.DNS, "dns", true, "read DNS answers, to name the addresses that are called")
	flags.DurationVar(&f.Interval, "interval", 10*time.Second, "time between reports")
	flags.IntVar(&f.Connections, "max-connections", 1<<17, "room in the kernel for connections that were active in the last five seconds")
	flags.Var(&f.Spool, "spool", "memory for records that cannot be sent yet; past it the oldest are dropped")
	flags.StringVar(&f.MetricsListen, "metrics-listen", "", "serve /metrics on this `address`, such as 127.0.0.1:7072")
	flags.DurationVar(&f.StopTimeout, "stop-timeout", 10*time.Second, "how long to go on sending after SIGTERM")
	for _, name := range []string{"kafka", "network", "interval", "stop-timeout"} {
		config.Own(flags, name)
	}
}

func (f *agentFlags) resolve(serverGiven bool) (err error) {
	if f.topic != "" {
		if serverGiven {
			return errors.New("give --server or --kafka, not both")
		}
		topic, err := kafka.ParseURL(f.topic, pipeline.Formats())
		if err != nil {
			return fmt.Errorf("--kafka: %w", err)
		}
		if err := topic.CheckCleartext(f.server.cleartext); err != nil {
			return err
		}
		f.Kafka = &topic
	}
	if f.Observer == "" {
		f.Observer, _ = os.Hostname() // without one, Validate asks for the flag
	}
	var badLog error
	f.Logger, badLog = f.log.logger()
	f.Server, err = f.server.client()
	return errors.Join(f.Validate(), badLog, err)
}
