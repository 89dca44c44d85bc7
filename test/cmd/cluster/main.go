//go:build unix

// Command cluster runs Consul, PostgreSQL, a test broker and three members on loopback, with a simulated shop's traffic,
// until it is interrupted. It leaves nothing behind.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/simulator"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	members    = 3
	partitions = 12
	topic      = "flows"
	history    = time.Hour
)

func main() {
	svcmap := flag.String("svcmap", "bin/svcmap", "the `binary` to run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	ok := harness.Outside(func(t testing.TB) { run(ctx, t, *svcmap) })
	stop()
	if !ok {
		os.Exit(1)
	}
}

func run(ctx context.Context, t testing.TB, svcmap string) {
	now := time.Now()
	shop := simulator.NewShop(now.Add(-history / 3))
	inventory := harness.Bytes(t, func(w io.Writer) error { return shop.WriteInventory(w, now) })
	broker := testenv.StartKafka(t, kfake.SeedTopics(partitions, topic))
	args := []string{
		"--consul", testenv.StartConsul(t).Address, "--store", testenv.StartPostgres(t).URL,
		"--kafka", "kafka://" + broker.Address + "/" + topic + "?region=local", "--inventory", harness.File(t, "inventory.csv", inventory),
	}
	var url string
	for n := range members {
		member := harness.NewServer(t, args...)
		member.Prepare = func(cmd *exec.Cmd) { cmd.Path = svcmap }
		member.Start()
		url = member.URL
		fmt.Printf("Member %d: %s (process %d)\n", n+1, url, member.PID())
	}
	fmt.Printf("\nTry:\n  %[1]s cluster status --server %[2]s\n  %[1]s graph --server %[2]s\n", svcmap, url)
	fmt.Printf("Add a member:\n  %s serve --listen 127.0.0.1:0 '%s'\nCtrl-C ends it all.\n", svcmap, strings.Join(args, "' '"))
	produce(ctx, t, broker.Client(), shop, now.Add(-history))
}

// produce sends a message for each second of traffic, those of the past at once.
func produce(ctx context.Context, t testing.TB, producer *kgo.Client, shop *simulator.Shop, from time.Time) {
	for ; ; from = from.Add(time.Second) {
		to := from.Add(time.Second)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(to)):
		}
		var log bytes.Buffer
		require.NoError(t, shop.Log(from, to).Write(&log, simulator.JSON))
		if log.Len() > 0 {
			producer.Produce(ctx, &kgo.Record{Topic: topic, Partition: int32(from.Unix() % partitions), Value: log.Bytes()}, nil)
		}
	}
}
