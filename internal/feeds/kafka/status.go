package kafka

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// noticeableWait is how long a reader must wait, for credit or for the store, to count as paused.
	noticeableWait = time.Second
	// logEvery spaces the log lines of a failure that goes on.
	logEvery = 10 * time.Second
)

// Status describes one topic on one member.
type Status struct {
	Region string `json:"region"`
	Topic  string `json:"topic"`
	// Connected says whether the brokers answered the last question about the topic.
	Connected  bool    `json:"connected"`
	Partitions []int32 `json:"partitions"`
	// Lag is how many offsets of these partitions lie past the stored positions.
	Lag int64 `json:"lag"`
	// Paused says that reading waits for credit or for the store.
	Paused bool `json:"paused"`
	// Messages, BadMessages and LostOffsets count since the member started.
	Messages    uint64 `json:"messages"`
	BadMessages uint64 `json:"bad_messages"`
	LostOffsets uint64 `json:"lost_offsets"`
	// LastError stays after its cause has passed.
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// bounds is the offsets that a partition holds: from start up to, and not including, end.
type bounds struct{ start, end int64 }

// counts is what a commit adds to the Status.
type counts struct{ messages, bad, lost uint64 }

// state is what a feed's goroutines tell each other and the operator.
type state struct {
	logger *slog.Logger

	mutex  sync.Mutex
	shown  Status
	logged time.Time
	// held has the partitions that this member reads, with the last that is known of their stored positions.
	held    map[int32]int64
	bounds  map[int32]bounds
	waiting map[*reader]time.Time
}

// unknownPosition is below every offset.
const unknownPosition = -1

func newState(topic Topic, logger *slog.Logger) *state {
	return &state{
		logger: logger, shown: Status{Region: topic.Region, Topic: topic.Name},
		held: map[int32]int64{}, bounds: map[int32]bounds{}, waiting: map[*reader]time.Time{},
	}
}

func (s *state) change(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

func (s *state) status() Status {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	status := s.shown
	status.Partitions = slices.AppendSeq([]int32{}, maps.Keys(s.held))
	slices.Sort(status.Partitions)
	for partition, next := range s.held {
		b := s.bounds[partition]
		status.Lag += max(b.end-max(next, b.start), 0)
	}
	for _, since := range s.waiting {
		status.Paused = status.Paused || time.Since(since) > noticeableWait
	}
	return status
}

func (s *state) fail(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.shown.LastError = err.Error()
	s.shown.LastErrorAt = time.Now()
	if time.Since(s.logged) > logEvery {
		s.logged = time.Now()
		s.logger.Warn("Kafka input failed; trying again", "error", err)
	}
}

func (s *state) hold(partitions []int32) {
	s.change(func() {
		for _, partition := range partitions {
			s.held[partition] = unknownPosition
		}
	})
}

func (s *state) release(partitions []int32) {
	s.change(func() {
		for _, partition := range partitions {
			delete(s.held, partition)
		}
	})
}

// guess stands in for a stored position until the store has answered, so that lag is about right meanwhile.
func (s *state) guess(partition int32, next int64) {
	s.change(func() {
		if s.held[partition] == unknownPosition {
			s.held[partition] = max(next, unknownPosition)
		}
	})
}

func (s *state) stored(partition int32, next int64) {
	s.change(func() {
		if _, held := s.held[partition]; held {
			s.held[partition] = next
		}
	})
}

func (s *state) positions() (positions map[int32]int64) {
	s.change(func() { positions = maps.Clone(s.held) })
	return positions
}

func (s *state) count(more counts) {
	s.change(func() {
		s.shown.Messages += more.messages
		s.shown.BadMessages += more.bad
		s.shown.LostOffsets += more.lost
	})
}

// observe takes the brokers' latest answer, which may lack partitions.
func (s *state) observe(latest map[int32]bounds, complete bool) {
	s.change(func() {
		s.shown.Connected = complete
		maps.Copy(s.bounds, latest)
	})
}

// wait notes that a reader is held up, unless it already was. It stays so over failed tries, until proceed.
func (s *state) wait(r *reader) {
	s.change(func() {
		if s.waiting[r].IsZero() {
			s.waiting[r] = time.Now()
		}
	})
}

func (s *state) proceed(r *reader) { s.change(func() { delete(s.waiting, r) }) }
