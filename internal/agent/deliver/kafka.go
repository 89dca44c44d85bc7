package deliver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
)

// Kafka returns a topic as a Destination. Each batch is one message.
func Kafka(topic kafka.Topic, dialled Dialled, logger *slog.Logger) (Destination, error) {
	options, err := topic.Connection()
	if err != nil {
		return nil, err
	}
	if topic.Uncompressed {
		options = append(options, kgo.ProducerBatchCompression(kgo.NoCompression()))
	}
	// The producer is idempotent, and never gives up on a message that may have arrived, so that none is written twice.
	producer, err := kgo.NewClient(append(options,
		kgo.DefaultProduceTopic(topic.Name), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerLinger(0),
		kgo.WithHooks(&connecting{dialled: dialled, logger: logger}))...)
	return broker{producer, topic.Name}, err
}

type broker struct {
	producer *kgo.Client
	topic    string
}

func (b broker) Send(ctx context.Context, batch Batch) error {
	done := make(chan error, 1)
	b.producer.Produce(ctx, &kgo.Record{Value: batch.Body}, func(_ *kgo.Record, err error) { done <- err })
	select {
	case err := <-done:
		if errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.InvalidRecord) {
			err = fmt.Errorf("%w: %w", errRefused, err)
		}
		if err != nil {
			return fmt.Errorf("topic %s: %w", b.topic, err)
		}
		return nil
	case <-ctx.Done(): // the producer would wait for the answer to a message under way
		return ctx.Err()
	}
}

func (b broker) Close() { b.producer.Close() }

// connecting hears of the attempts that the producer makes by itself.
type connecting struct {
	dialled Dialled
	logger  *slog.Logger
	mutex   sync.Mutex
	warned  time.Time
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (c *connecting) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, conn net.Conn, err error) {
	if err == nil {
		c.dialled(conn)
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.warned) > time.Minute {
		c.warned = time.Now()
		c.logger.Warn("cannot connect to a Kafka broker", "error", err)
	}
}
