package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// askLimit bounds a question to the brokers.
const askLimit = 5 * time.Second

// identity tells a topic from any other of its name, in another cluster or in its own past.
// Brokers before Kafka 2.8 give no topic id, so during an upgrade it comes and goes with the broker that answers.
type identity struct {
	cluster string
	topic   [16]byte
}

func (id identity) hasTopic() bool { return id.topic != [16]byte{} }

// contradicts reports whether two identities cannot be one topic's. A part that is unknown fits any.
func (id identity) contradicts(other identity) bool {
	return differ(id.cluster, other.cluster) || differ(id.topic, other.topic)
}

// with fills in the unknown parts from another identity.
func (id identity) with(other identity) identity {
	return identity{cluster: cmp.Or(id.cluster, other.cluster), topic: cmp.Or(id.topic, other.topic)}
}

// differ reports whether both are known, and are not the same.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}

// dial returns a client that connects when it is first used.
func (f *feed) dial(options ...kgo.Opt) (*kgo.Client, error) {
	// The defaults wait up to 5 seconds between tries, which would add as much to every recovery.
	prompt := []kgo.Opt{
		kgo.MetadataMinAge(retryPause), kgo.DialTimeout(askLimit),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*100*time.Millisecond, time.Second) }),
	}
	return kgo.NewClient(slices.Concat(prompt, f.connection, options)...)
}

// dialForQuestions returns a client that gives up soon, so that its error is the cause and not a deadline.
func (f *feed) dialForQuestions() (*kgo.Client, error) {
	return f.dial(kgo.RequestRetries(len(f.Brokers)))
}

func (f *feed) identify(ctx context.Context, client *kgo.Client) (identity, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &f.Name}}
	response, err := request.RequestWith(ctx, client)
	if err == nil {
		err = expect(len(response.Topics) == 1, "one topic in the answer")
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the broker hung up, which it may do when TLS or SASL is set wrongly: %w", err)
	}
	if err != nil {
		return identity{}, fmt.Errorf("look up the topic: %w", err)
	}
	id := identity{topic: response.Topics[0].TopicID}
	if response.ClusterID != nil {
		id.cluster = *response.ClusterID
	}
	return id, nil
}

// listBounds returns the bounds of the partitions whose leaders answer, and an error if some did not.
// Where the end is to leave out open transactions, ends is ListCommittedOffsets.
func (f *feed) listBounds(ctx context.Context, client *kgo.Client, ends lister) (map[int32]bounds, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	admin := kadm.NewClient(client)
	first, errFirst := admin.ListStartOffsets(ctx, f.Name)
	last, errLast := ends(admin, ctx, f.Name)
	all := map[int32]bounds{}
	for partition, start := range first[f.Name] {
		if end, ok := last.Lookup(f.Name, partition); ok && errors.Join(start.Err, end.Err) == nil {
			all[partition] = bounds{start.Offset, end.Offset}
		}
	}
	for _, err := range []error{errFirst, errLast, first.Error(), last.Error()} {
		if err != nil {
			return all, fmt.Errorf("list offsets: %w", err)
		}
	}
	return all, nil
}

type lister func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)
