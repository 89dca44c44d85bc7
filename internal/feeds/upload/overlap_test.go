package upload_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
)

// distinct returns so many records of one byte, which no other call with another tag returns.
func distinct(tag, count int) (lines []string) {
	for i := range count {
		lines = append(lines, record(33000+i%30000, 1, recordTime+int64(10*tag+i/30000)))
	}
	return lines
}

func joined(lines ...[]string) string { return strings.Join(slices.Concat(lines...), "") }

func (s *site) mustPost(body string, headers ...string) string {
	status, answer := s.post("", text(body), headers...)
	assert.Equal(s.t, http.StatusOK, status, answer)
	return answer
}

// Objects come singly and joined in any order, posted and sent, and all at once.
func TestJoinedObjectsCountOnce(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			s := newSite(t, upload.Limits{})
			s.sender.PieceSize = 200 + random.IntN(20_000)
			var objects []string
			want := 0
			for tag := range 5 {
				lines := distinct(tag, 1+random.IntN(1<<random.IntN(9)))
				lines = append(lines, lines[:random.IntN(2)]...)
				objects = append(objects, header+joined(lines))
				want += len(lines)
			}
			for round := range 4 {
				var body string
				for _, i := range random.Perm(5)[:max(1+random.IntN(5), 5*(round-2))] {
					body += map[bool]string{true: objects[i], false: zipped(t, objects[i])}[(seed+uint64(round))%2 == 0]
				}
				if random.IntN(2) == 0 {
					require.Empty(t, s.send(body).Failures)
				} else {
					s.mustPost(body)
				}
			}
			require.Empty(t, s.send(objects...).Failures)
			assert.Equal(t, want, s.total())
		})
	}
}

func TestOverlappingRequestsAtOnce(t *testing.T) {
	s := newSite(t, upload.Limits{Patience: time.Minute})
	s.store.Slow(5 * time.Millisecond)
	a := header + joined(distinct(0, 20))
	b := header + joined(distinct(1, 30))
	c := header + joined(distinct(2, 1))
	var posts sync.WaitGroup
	for _, body := range []string{a, b, c, a + b + c, c + b + a, b + a, a} {
		posts.Go(func() { s.mustPost(body) })
	}
	posts.Wait()
	s.store.Slow(0)
	assert.Equal(t, 51, s.total())
}

func TestKnownLinesAfterAnotherBeginning(t *testing.T) {
	for _, size := range []int{40, 600, 20_000} {
		old := distinct(0, size)
		added := distinct(1, 20)
		half := size / 2
		for name, c := range map[string]struct {
			second string
			added  int
		}{
			"without the header": {joined(old), 0},
			"after a hole":       {strings.Repeat("\x00", 100_000) + joined(old), 0},
			"a line before":      {header + joined(added[:1], old), 1},
			"lines before":       {joined(added, old), 20},
			"the tail":           {joined(old[half:]), 0},
			"the tail and more":  {joined(old[half:], added[:5]), 5},
			"a changed line":     {header + joined(old[:half], added[:1], old[half+1:]), 1},
			"inserted lines":     {header + joined(old[:half], added, old[half:]), 20},
			"deleted lines":      {header + joined(old[:5], old[half:]), 0},
			"swapped halves":     {header + joined(old[half:], old[:half]), 0},
			"some lines twice":   {header + joined(old, old[:10]), 10},
		} {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				s := newSite(t, upload.Limits{})
				s.sender.PieceSize = 7000 * len(line(1))
				require.Empty(t, s.send(header+joined(old)).Failures)
				require.Empty(t, s.send(c.second).Failures)
				s.mustPost(c.second)
				assert.Equal(t, size+c.added, s.total())
			})
		}
	}
}

func TestALineThatTwoInputsShareByChanceCountsInEach(t *testing.T) {
	s := newSite(t, upload.Limits{})
	a := distinct(0, 30)
	b := distinct(1, 30)
	s.mustPost(joined(a))
	s.mustPost(joined(b[:3], a[:1], b[3:], a[10:11]))
	assert.Equal(t, 62, s.total())
}

func TestKeysKeepEqualBodiesApart(t *testing.T) {
	lines := joined(distinct(0, 10))
	event := fmt.Sprintf(`{"timestamp":1767261600000,"message":%q}`, strings.TrimSpace(line(10)))
	for kind, body := range map[string]string{"lines": lines, "document": `{"logEvents":[` + event + "]}"} {
		// A letter is a key, a dot a request without one, and a dash a file.
		for ways, times := range map[string]int{
			"..": 1, ".-": 1, "-.": 1, "ab": 2, "a-.": 1, "-a": 1, ".ab": 2, "-aab-c": 3,
		} {
			t.Run(kind+ways, func(t *testing.T) {
				s := newSite(t, upload.Limits{})
				for _, way := range ways {
					switch way {
					case '-':
						require.Empty(t, s.send(zipped(t, body)).Failures)
					case '.':
						s.mustPost(body)
					default:
						s.mustPost(body, "Idempotency-Key", string(way))
					}
				}
				assert.Equal(t, 10*times, s.total())
			})
		}
	}
}

func TestARepeatIsAccountedFor(t *testing.T) {
	s := newSite(t, upload.Limits{})
	s.mustPost(header + line(1) + line(2))
	answer := s.mustPost(header + line(1) + line(2) + line(3))
	assert.JSONEq(t, `{"records":{"read":3,"accepted":1,"skipped":{"duplicate":2}}}`, answer)
}

func TestABodyOfOnlyAHeaderIsEmpty(t *testing.T) {
	status, answer := newSite(t, upload.Limits{}).post("", text(header))
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "empty")
}

func TestJoinedDocumentsCountOnce(t *testing.T) {
	s := newSite(t, upload.Limits{})
	envelope := func(size int) string {
		message := strings.TrimSpace(record(40000+size, size, recordTime))
		return fmt.Sprintf(`{"logEvents":[{"message":%q,"timestamp":1767261600000}]}`, message)
	}
	require.Empty(t, s.send(envelope(1), envelope(2), envelope(4)).Failures)
	s.mustPost(envelope(4) + envelope(1) + envelope(2) + envelope(8))
	assert.Equal(t, 15, s.total())
}

func TestFilesThatOverlapAtTheirEnds(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 2))
		s := newSite(t, upload.Limits{})
		s.sender.PieceSize = (100 + random.IntN(3000)) * len(line(1))
		lines := distinct(int(seed), 4000)
		from := 500 + random.IntN(2000)
		to := from + 1 + random.IntN(1<<random.IntN(11))
		files := []string{header + joined(lines[:to]), header + joined(lines[from:])}
		for _, i := range random.Perm(2) {
			require.Empty(t, s.send(files[i]).Failures)
		}
		assert.Equal(t, len(lines), s.total(), "seed %d", seed)
	}
}
