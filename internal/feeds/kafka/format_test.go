package kafka_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/messages"
)

func TestPositionsOfFormat1(t *testing.T) {
	type stored struct {
		topic string
		next  int64
	}
	for name, c := range map[string]struct {
		stored []stored
		unread int
	}{
		"with the topic's id":            {[]stored{{"own", 3}}, 2},
		"from before it had one":         {[]stored{{"none", 3}}, 2},
		"read again after it gained one": {[]stored{{"none", 1}, {"own", 4}}, 1},
		"of an earlier topic":            {[]stored{{"none", 1}, {"earlier", 3}}, 5},
		"of a longer topic with no id":   {[]stored{{"none", 9}}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, pipeline.Config{})
			b := startBroker(t)
			ids := map[string][16]byte{"own": b.TopicInfo(topicName).TopicID, "earlier": {1}}
			claims := source.Claims{Group: topicName}
			for _, each := range c.stored {
				value, err := proto.Marshal(&messages.KafkaPosition{Next: each.next, RecordTime: noon})
				require.NoError(t, err)
				name := fmt.Sprintf("kafka/kfake/%s/%x/0", topicName, ids[each.topic])
				claims.Changes = append(claims.Changes, source.Claim{Name: name, After: value})
			}
			require.NoError(t, s.Source.Commit(t.Context(), source.Encoded{}, claims))
			b.append(record(noon), record(noon), record(noon), record(noon), record(noon))
			s.join(b.url(""))
			b.awaitRead()
			assert.Equal(t, c.unread, s.counted())
		})
	}
}
