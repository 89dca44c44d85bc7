package upload_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/sinktest"
	"github.com/svcmap/svcmap/test/harness"
)

// Files grow, shrink and part from each other. What each adds is its own, and has equal lines that must all count.
func TestEachLineCountsOnce(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := newSite(t, upload.Limits{})
			preamble := []string{"", header}[seed%2]
			versions := [][]string{{line(1)}}
			want := 1
			for range 8 {
				var files []string
				for range 1 + random.IntN(3) {
					old := versions[random.IntN(len(versions))]
					lines := slices.Clone(old[:1+random.IntN(len(old))])
					for range random.IntN(2) * random.IntN(30) {
						size := random.IntN(4)
						added := record(40000+len(versions), size, recordTime)
						lines = append(lines, map[bool]string{true: added, false: "oops\n"}[size > 0])
						want += size
					}
					versions = append(versions, lines)
					files = append(files, disguise(t, preamble+strings.Join(lines, ""), random))
				}
				s.sender.PieceSize = 1 + random.IntN(1500)
				require.Empty(t, s.send(files...).Failures)
			}
			assert.Equal(t, want, s.total())
		})
	}
}

func disguise(t *testing.T, content string, random *rand.Rand) string {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	require.NoError(t, err)
	forms := []string{
		content, zipped(t, content), wide, "\uFEFF" + content, strings.ReplaceAll(content, "\n", "\r\n"),
		strings.TrimSuffix(content, "\n"), content + line(9)[:random.IntN(len(line(9))-12)],
	}
	return forms[random.IntN(len(forms))]
}

func TestLastLineThatMayBeCutWaitsForItsNewline(t *testing.T) {
	s := newSite(t, upload.Limits{})
	const first = "srcaddr dstaddr srcport dstport start bytes\n10.0.0.1 10.0.0.2 40000 443 1767261600 5\n"
	const last = "10.0.0.1 10.0.0.2 40000 443 1767261600 1"
	file := first + strings.Repeat("\n", 4096-len(first+last)) + last
	assert.Len(t, s.send(file).Problems, 1)
	assert.Empty(t, s.send(file+"0").Problems)
	assert.Empty(t, s.send(file+"0\n").Problems)
	assert.Equal(t, 15, s.total())
}

func TestProblemsHaveTheLinesOfTheFile(t *testing.T) {
	s := newSite(t, upload.Limits{})
	s.sender.PieceSize = 200
	const other = "srcaddr dstaddr srcport dstport start bytes\n"
	file := "title\n" + header + strings.Repeat(line(1), 10)
	s.send(file)
	report := s.send(file + "oops\n" + strings.Repeat("x", 1<<20) + "\n" + other + strings.Repeat("10.0.0.1 10.0.0.2 40000 443 1767261600 1\n", 20) + "oops\n")
	var lines []int64
	for _, problem := range report.Problems {
		lines = append(lines, problem.Line)
	}
	assert.Equal(t, []int64{13, 14, 36}, lines)
	assert.Equal(t, 30, s.total())
}

func TestInputsThatCannotBeCut(t *testing.T) {
	s := newSite(t, upload.Limits{})
	envelope := func(size, events int) string {
		event := fmt.Sprintf(`{"timestamp":1767261600000,"message":%q}`, strings.TrimSpace(line(size)))
		return `{"logEvents":[` + strings.Repeat(event+",", events-1) + event + "]}"
	}
	small := envelope(1, 3)
	large := envelope(1, 80_000)
	for _, files := range [][]string{{small, small}, {zipped(t, small)}, {small + envelope(2, 1)}, {large}, {zipped(t, large), small + envelope(2, 1)}} {
		require.Empty(t, s.send(files...).Failures)
	}
	assert.Equal(t, 80_005, s.total())
}

func TestBadFileLosesNothingElse(t *testing.T) {
	s := newSite(t, upload.Limits{})
	cut := zipped(t, line(2)+line(3))
	report := s.send("hello\n", header+"oops\n", cut[:len(cut)-4], line(10), "", header)
	assert.Len(t, report.Failures, 3)
	assert.Equal(t, 15, s.total())
	assert.Empty(t, s.send(cut).Failures)
	assert.Equal(t, 15, s.total())
}

func TestSenderRetriesAndThenGivesUp(t *testing.T) {
	s := newSite(t, upload.Limits{})
	writes := 0
	s.store.FailWrites(func(string, []sinks.Batch) sinktest.Fault {
		writes++
		return map[bool]sinktest.Fault{true: sinktest.FailAfter}[writes <= 2]
	})
	assert.EqualValues(t, 1, s.send(line(1)).Accepted, "a lost answer is given again")

	s.store.FailWrites(func(string, []sinks.Batch) sinktest.Fault { return sinktest.FailBefore })
	s.sender.RetryFor = time.Millisecond
	_, err := s.sender.Send(t.Context(), []readers.File{{Name: harness.File(t, "flows", line(2))}})
	assert.ErrorIs(t, err, admit.ErrUnavailable)
}
