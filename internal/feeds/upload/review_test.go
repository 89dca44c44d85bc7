package upload_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/retention"
)

// reviewAfter sets the site's clock to some days after the time of its records.
func (s *site) reviewAfter(days time.Duration) {
	s.now.Store(1767261600 + int64(days*24*60*60))
	require.NoError(s.t, upload.NewReceiver(s.member(), upload.Limits{}).Review(s.t.Context()))
}

func TestAFileThatPartsFromAnOldOneCountsItsNewLines(t *testing.T) {
	s := newSite(t, upload.Limits{})
	ones := func(n int) string { return strings.Repeat(line(1), n) }
	s.sender.PieceSize = 700 * len(line(1))
	s.reviewAfter(0)
	require.Empty(t, s.send(ones(1000)).Failures)
	s.reviewAfter(2)

	require.Empty(t, s.send(ones(1000), ones(333), ones(701)).Failures)
	assert.Equal(t, 1000, s.total(), "copies")
	require.Empty(t, s.send(ones(1005), ones(50)+line(7)).Failures)
	assert.Equal(t, 1012, s.total(), "a file that has grown, and one that differs early")
	require.Empty(t, s.send(ones(200)+strings.Repeat(line(2), 100), ones(300)+line(9)).Failures)
	assert.Equal(t, 1221, s.total())
}

func TestLineHashesAreThinnedOnceTheirWindowsHaveGone(t *testing.T) {
	year, err := rollup.ParseRetention("1y", "5m=30d")
	require.NoError(t, err)
	s := newSite(t, upload.Limits{})
	_, _, err = s.pipeline.Env.History.Apply(t.Context(), retention.Change{Retention: &year, Confirmed: true})
	require.NoError(t, err)
	s.reviewAfter(0)
	old := strings.Repeat(line(1), 1000)
	require.Empty(t, s.send(old).Failures)
	s.reviewAfter(2)
	s.reviewAfter(33)

	report := s.send(old+record(40000, 5, s.now.Load()), old[:len(old)/5]+strings.Repeat(line(2), 100))
	assert.EqualValues(t, 1, report.Accepted, "a file that is still growing")
	require.Len(t, report.Failures, 1)
	assert.ErrorContains(t, report.Failures[0], "thinned")
}

func TestAKeyLastsUntilItsRecordsAreTooOld(t *testing.T) {
	month, err := rollup.ParseRetention("30d")
	require.NoError(t, err)
	s := newSite(t, upload.Limits{})
	_, _, err = s.pipeline.Env.History.Apply(t.Context(), retention.Change{Retention: &month, Confirmed: true})
	require.NoError(t, err)
	post := func(body string) (int, string) { return s.post("", text(body), "Idempotency-Key", "k") }
	s.reviewAfter(0)
	status, _ := post(line(5))
	require.Equal(t, http.StatusOK, status)

	s.reviewAfter(29)
	status, _ = post(line(6))
	assert.Equal(t, http.StatusUnprocessableEntity, status)

	s.reviewAfter(32)
	_, answer := post(line(6))
	assert.Contains(t, answer, "no usable record: 1 too_old")
	assert.Equal(t, 5, s.total())
}

func keepingAMonth(t *testing.T) *site {
	month, err := rollup.ParseRetention("30d")
	require.NoError(t, err)
	s := newSite(t, upload.Limits{})
	_, _, err = s.pipeline.Env.History.Apply(t.Context(), retention.Change{Retention: &month, Confirmed: true})
	require.NoError(t, err)
	s.reviewAfter(0)
	return s
}

func (s *site) claims() int {
	claims, err := s.pipeline.Source.ClaimedUnder(s.t.Context(), "http", "http/")
	require.NoError(s.t, err)
	return len(claims)
}

func TestReceiptsAndEntriesGoWithTheirRecords(t *testing.T) {
	s := keepingAMonth(t)
	s.sender.PieceSize = 700 * len(line(1))
	s.send(joined(distinct(0, 2000)), line(1)+record(40000, 1, 1000))
	s.mustPost(joined(distinct(1, 10)))
	s.mustPost(joined(distinct(1, 10)), "Idempotency-Key", "adopts")
	s.reviewAfter(2)
	stored := s.claims()
	s.reviewAfter(29)
	assert.Equal(t, stored, s.claims())
	s.reviewAfter(32)
	assert.Zero(t, s.claims())
}

func TestAFileThatStillGrowsIsRememberedWhole(t *testing.T) {
	s := keepingAMonth(t)
	file := joined(distinct(0, 100))
	for day := time.Duration(0); day <= 60; day += 20 {
		s.reviewAfter(day)
		file += record(40000, 1, s.now.Load()+1)
		s.send(file)
		s.reviewAfter(day + 15)
		report := s.send(file)
		assert.Zero(t, report.Records().Read, "day %d", day)
	}
	s.reviewAfter(93)
	assert.Zero(t, s.claims())
}
