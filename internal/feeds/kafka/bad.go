package kafka

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// The store keeps the first keptBytes of each partition's last keptMessages bad messages.
const (
	keptMessages = 10
	keptBytes    = 2 << 10
	badNamespace = "kafka_bad_messages"
	badID        = "0"
)

// BadMessage is a message that could not be read in full. Error and Head are a producer's text.
type BadMessage struct {
	Region    string    `json:"region"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Seen      time.Time `json:"seen"`
	Error     string    `json:"error"`
	// Records is how many of its records were sound, and so were taken.
	Records int64 `json:"records"`
	// Size is that of the whole message, and Head its first 2 KiB.
	Size int64  `json:"size"`
	Head []byte `json:"head"`
}

// keep counts a bad message. Its key comes from the count in the position, so reading it again keeps no second copy.
func (r *reader) keep(p *position, message *kgo.Record, result outcome) {
	key := fmt.Sprintf("%s/%s/%d/%d", r.Region, r.Name, p.partition, p.BadMessages%keptMessages)
	p.BadMessages++
	r.open.bad++
	fault := result.fault.Error()
	r.open.kept[key] = &messages.KafkaBadMessage{
		Region: r.Region, Topic: r.Name, Partition: p.partition, Offset: message.Offset, Seen: r.env.Now().UnixMilli(),
		Error: strings.ToValidUTF8(fault[:min(len(fault), keptBytes)], "\ufffd"), Records: result.records,
		Size: int64(len(message.Value)), Head: bytes.Clone(message.Value[:min(len(message.Value), keptBytes)]),
	}
}

func storeBadMessages(ctx context.Context, store sinks.Store, kept map[string]*messages.KafkaBadMessage) error {
	if len(kept) == 0 {
		return nil
	}
	write := sinks.Batch{ID: badID}
	for key, message := range kept {
		value, err := proto.Marshal(message)
		if err != nil {
			return err
		}
		write.Puts = append(write.Puts, sinks.Entry{Key: []byte(key), Value: value})
	}
	if err := store.Write(ctx, badNamespace, write); err != nil {
		return fmt.Errorf("keep bad messages: %w", err)
	}
	return nil
}

// BadMessages lists the bad messages that any member has kept, the latest first.
func (c *Consumer) BadMessages(ctx context.Context) ([]BadMessage, error) {
	all := []BadMessage{}
	for entry, err := range sinks.All(ctx, c.env.Store, badNamespace, badID, sinks.Range{}) {
		var m messages.KafkaBadMessage
		if err == nil {
			err = proto.Unmarshal(entry.Value, &m)
		}
		if err != nil {
			return nil, fmt.Errorf("read bad messages: %w", err)
		}
		all = append(all, BadMessage{
			Region: m.Region, Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Seen: time.UnixMilli(m.Seen).UTC(),
			Error: m.Error, Records: m.Records, Size: m.Size, Head: m.Head,
		})
	}
	slices.SortStableFunc(all, func(a, b BadMessage) int { return cmp.Or(b.Seen.Compare(a.Seen), cmp.Compare(b.Offset, a.Offset)) })
	return all, nil
}
