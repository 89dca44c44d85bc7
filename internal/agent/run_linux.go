package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/agent/deliver"
	"github.com/svcmap/svcmap/internal/agent/probe"
)

// Run watches until the context ends, and then sends what is left.
func Run(ctx context.Context, c Config) error {
	kernel, err := probe.Load(c.Connections)
	if err != nil {
		return err
	}
	defer kernel.Close()
	w := newWatcher(c, kernel)
	to, err := c.destination(w.own.note)
	if err != nil {
		return err
	}
	defer to.Close()
	stopServing, err := w.metrics.serve(c.MetricsListen, c.Logger)
	if err != nil {
		return err
	}
	defer stopServing()

	sending, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	last := make(chan struct{})
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		w.spool.Run(sending, to, last, c.Logger)
	}()
	err = w.run(ctx)
	close(last)
	defer time.AfterFunc(c.StopTimeout, giveUp).Stop()
	<-sent

	stats := w.spool.Stats()
	c.Logger.Info("stopped", "sent", stats.Sent, "dropped", stats.Dropped+stats.Refused, "unsent", stats.Waiting)
	if err == nil && stats.Waiting > 0 {
		err = fmt.Errorf("%d records were not sent within --stop-timeout, and are lost", stats.Waiting)
	}
	return err
}

func (c *Config) destination(dialled deliver.Dialled) (deliver.Destination, error) {
	if c.Kafka != nil {
		return deliver.Kafka(*c.Kafka, dialled, c.Logger)
	}
	return deliver.Server(c.Server, dialled), nil
}
