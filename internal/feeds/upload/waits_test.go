package upload_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
)

// The clock jumps back and forth while copies, parts and joins of two files are sent. A record counts once, as soon as
// it is sent at a time when it can.
func TestRecordsFromTheFutureCountWhenTheyCan(t *testing.T) {
	const hour = 3600
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			s := newSite(t, upload.Limits{})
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
