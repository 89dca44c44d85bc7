// Command broker runs franz-go's stand-in for Kafka on loopback, for trying and testing a cluster.
// It prints its address once it listens, and saves its state when it is interrupted or terminated.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	port := flag.Int("port", 9092, "port on 127.0.0.1; 0 picks a free one")
	data := flag.String("data", "", "folder that keeps messages over a restart (default: memory)")
	topics := flag.String("topics", "flows", "topics to create, separated by commas")
	partitions := flag.Int("partitions", 12, "partitions of each topic")
	id := flag.String("cluster-id", "local", "the cluster's id")
	flag.Parse()

	options := []kfake.Opt{
		kfake.Ports(*port), kfake.ClusterID(*id), kfake.GroupMinSessionTimeout(time.Second),
		kfake.SeedTopics(int32(*partitions), strings.Split(*topics, ",")...),
	}
	if *data != "" {
		options = append(options, kfake.DataDir(*data))
	}
	if err := serve(options); err != nil {
		log.Fatal(err)
	}
}

func serve(options []kfake.Opt) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		return err
	}
	defer cluster.Close()
	fmt.Println(cluster.ListenAddrs()[0])
	<-ctx.Done()
	return nil
}
