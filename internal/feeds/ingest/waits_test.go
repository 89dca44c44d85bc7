package ingest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/ingest"
)

// The clock jumps back and forth while copies, parts and joins of two files are sent. A record counts once, as soon as
// it is sent at a time when it can.
func TestRecordsFromTheFutureCountWhenTheyCan(t *testing.T) {
	const hour = 3600
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			s := newSite(t, ingest.Limits{})
			starts := map[string]int64{}
			files := make([][]string, 2)
			for i := range 60 {
				start := recordTime + int64(random.IntN(10)*hour)
				added := record(40000+i, 1, start)
				starts[added] = start
				files[i%2] = append(files[i%2], added)
			}
			counted := map[string]bool{}
			for range 10 {
				s.now.Store(recordTime + int64(random.IntN(10)*hour))
				var content string
				for _, i := range random.Perm(2)[:1+random.IntN(2)] {
					lines := files[i][:min(1+random.IntN(60), 30)]
					content += header + strings.Join(lines, "")
					for _, sent := range lines {
						if starts[sent] <= s.now.Load()+hour {
							counted[sent] = true
						}
					}
				}
				s.sender.PieceSize = 500 + random.IntN(5000)
				if random.IntN(2) == 0 {
					s.send(content)
				} else {
					s.post("", text(content))
				}
				require.Equal(t, len(counted), s.total())
			}
		})
	}
}

func TestWaitingRecordsOfADocumentAndOfAnObject(t *testing.T) {
	b := newBucket(t)
	b.site.now.Store(recordTime)
	later := int64(recordTime + 5*3600)
	event := func(line string) string { return fmt.Sprintf(`{"timestamp":1,"message":%q}`, strings.TrimSpace(line)) }
	b.objects[region+"2025/11/01/document"] = `{"logEvents":[` + event(line(1)) + "," + event(record(1, 2, later)) + "]}"
	b.objects[region+"2025/11/01/lines"] = line(10) + record(40001, 20, later)
	b.objects[region+"2025/11/01/all-later"] = record(40002, 100, later)
	follower := b.follower(0, 1)
	b.poll(3, follower)
	assert.Equal(t, 11, b.total())
	assert.EqualValues(t, 3, b.fetched.Load())

	b.site.now.Store(later)
	b.poll(3, follower)
	assert.Equal(t, 133, b.total())
	assert.EqualValues(t, 6, b.fetched.Load())
}
