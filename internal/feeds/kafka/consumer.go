// Package kafka reads topics of several Kafka clusters into a source, each record exactly once.
//
// Kafka's consumer group only says which member reads which partition. What has been read is in the store: a
// partition's position changes in one write with the sums of its records, and only if it is still the position that
// they were read from. So a member that wrongly thinks a partition its own can waste work, but cannot count it twice.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// DefaultGroup is the consumer group where none is configured.
const DefaultGroup = "svcmap"

const (
	// defaultSessionTimeout is the least that brokers allow by default (group.min.session.timeout.ms).
	defaultSessionTimeout = 6 * time.Second
	// maxMessage limits a message after decompression, where the options do not.
	maxMessage = 64 << 20
	// readerMemory is about what a busy reader holds, in fetched messages and in its batch.
	readerMemory = 128 << 20
	// retryPause separates the tries of whatever failed.
	retryPause = 500 * time.Millisecond
)

// Config describes one member's consumer. Source and Env are required.
type Config struct {
	Topics []Topic
	// Group must be the same on all members that share a store, and on no others.
	Group   string
	Options readers.Options
	Source  *source.Source
	Env     *actors.Env
	Metrics prometheus.Registerer
}

// Consumer is one member's share of the topics. It is safe for concurrent use.
type Consumer struct {
	env   *actors.Env
	feeds []*feed
}

// feed is one topic, with its defaults filled in, and all that is needed to read it.
type feed struct {
	Topic
	connection []kgo.Opt
	env        *actors.Env
	source     *source.Source
	logger     *slog.Logger
	state      *state
	newLayer   func() layer
	pool       pool
}

// New checks the configuration and reads the files that it names. It connects to nothing.
func New(config Config) (*Consumer, error) {
	consumer := &Consumer{env: config.Env}
	seen := map[[2]string]bool{}
	for _, topic := range config.Topics {
		name := [2]string{topic.Region, topic.Name}
		if seen[name] {
			return nil, fmt.Errorf("the Kafka topic %s is given twice: give each cluster a region of its own", topic.Name)
		}
		seen[name] = true
		f, err := newFeed(topic, config)
		if err != nil {
			return nil, fmt.Errorf("the Kafka topic %s: %w", topic.Name, err)
		}
		consumer.feeds = append(consumer.feeds, f)
	}
	return consumer, nil
}

func newFeed(topic Topic, config Config) (*feed, error) {
	topic.Group = cmp.Or(topic.Group, config.Group, DefaultGroup)
	topic.SessionTimeout = cmp.Or(topic.SessionTimeout, defaultSessionTimeout)
	topic.Readers = cmp.Or(topic.Readers, min(runtime.GOMAXPROCS(0)/2, config.Env.Memory/2/readerMemory/len(config.Topics)), 1)
	if topic.Options.Format == "" && topic.Options.Fields == nil {
		topic.Options = config.Options
	}
	topic.Options.MaxBytes = cmp.Or(config.Options.MaxBytes, maxMessage)
	topic.Options.Others = config.Source.Layers
	if err := topic.Options.Validate(); err != nil {
		return nil, err
	}
	connection, err := topic.Connection()
	if err != nil {
		return nil, err
	}
	logger := config.Env.Logger.With("region", topic.Region, "topic", topic.Name)
	if topic.SASL.replayable() && !topic.TLS.Enabled {
		logger.Warn("the Kafka password will travel unencrypted; add tls=true")
	}
	f := &feed{
		Topic: topic, connection: connection, env: config.Env, source: config.Source, logger: logger,
		state:    newState(topic, logger),
		newLayer: func() layer { return newFlows(topic, config.Source, config.Env) },
	}
	f.state.register(config.Metrics)
	return f, nil
}

// Run reads until the context ends, then stores what it holds, leaves its groups and returns nil. A broker or a store
// that fails is tried again for ever. Call it after the pipeline has started, and again only after it returns.
func (c *Consumer) Run(ctx context.Context) error {
	var feeds sync.WaitGroup
	for _, f := range c.feeds {
		feeds.Go(func() { f.retry(ctx, f.attend) })
	}
	<-ctx.Done()
	feeds.Wait()
	return nil
}

// Status describes each topic on this member, in the order of the configuration.
func (c *Consumer) Status() []Status {
	all := make([]Status, len(c.feeds))
	for i, f := range c.feeds {
		all[i] = f.state.status()
	}
	return all
}

// retry runs the work again whenever it returns, until the context ends.
func (f *feed) retry(ctx context.Context, work func(context.Context) error) {
	for ctx.Err() == nil {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			f.state.fail(err)
			pause.For(ctx, retryPause)
		}
	}
}

// outliving returns a context that ends some time after its parent, for the work of stopping.
func outliving(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}
