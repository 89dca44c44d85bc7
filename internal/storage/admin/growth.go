package admin

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

// The first sample of each day is stored under its date.
const growthNamespace, growthID = "_growth", "0"

const (
	day = 24 * time.Hour
	// remembered is how long samples are kept, and trend how far back a rate of growth looks.
	remembered, trend = 31 * day, 7 * day
	// leastTrend is the time below which a rate would be mostly noise.
	leastTrend  = time.Hour
	horizonDays = 5 * 365
)

// sample is the bytes of each area and each engine at one time.
type sample struct {
	At             time.Time
	Areas, Engines map[string]int64
}

func (s sample) total() (total int64) {
	for _, size := range s.Areas {
		total += size
	}
	return total
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// remember returns the stored samples, oldest first, and stores this one if it is the first of its day.
func (a *Admin) remember(ctx context.Context, now sample) (past []sample, err error) {
	first := []byte(dayOf(now.At.Add(-remembered)))
	today := []byte(dayOf(now.At))
	for entry, err := range sinks.All(ctx, a.config.Store, growthNamespace, growthID, sinks.Range{From: first, To: sinks.Only(today).To}) {
		var found sample
		if err == nil {
			err = json.Unmarshal(entry.Value, &found)
		}
		if err != nil {
			return nil, err
		}
		past = append(past, found)
	}
	if len(past) > 0 && dayOf(past[len(past)-1].At) == string(today) {
		return past, nil
	}
	encoded, err := json.Marshal(now)
	batch := sinks.Swap(growthID, today, nil, encoded)
	batch.Deletes = append(batch.Deletes, sinks.Range{To: first})
	// The status matters most when the store takes no writes.
	if err := a.config.Store.Write(ctx, growthNamespace, batch); err != nil && !errors.Is(err, sinks.ErrConflict) {
		a.config.Logger.Warn("today's size of the store is not recorded", "error", err)
	}
	return append(past, now), err
}

func daysOf(now sample, past []sample) []StoreDay {
	days := make([]StoreDay, len(past))
	for i, start := range past {
		end := now
		if i+1 < len(past) {
			end = past[i+1]
		}
		days[i] = StoreDay{Day: dayOf(start.At), GrowthBytes: end.total() - start.total(), EndBytes: end.total()}
	}
	return days
}

// perDay is the growth since the oldest recent sample that knows the size, or nil if there is none.
func perDay(now sample, past []sample, size func(sample) (bytes int64, known bool)) *int64 {
	current, _ := size(now)
	for _, then := range past {
		if earlier, known := size(then); known && now.At.Sub(then.At) <= trend && now.At.Sub(then.At) >= leastTrend {
			return new(int64(float64(current-earlier) * float64(day) / float64(now.At.Sub(then.At))))
		}
	}
	return nil
}

// forecast draws a straight line. Free is negative if the engine cannot tell, and capacity zero if none is set.
func forecast(name string, free, capacity int64, now sample, past []sample) StoreEngine {
	engine := StoreEngine{UsedBytes: now.Engines[name]}
	engine.BytesPerDay = perDay(now, past, func(s sample) (int64, bool) {
		bytes, known := s.Engines[name]
		return bytes, known
	})
	if left := max(capacity-engine.UsedBytes, 0); capacity > 0 && (free < 0 || left < free) {
		free = left
	}
	if free < 0 {
		return engine
	}
	engine.FreeBytes = &free
	if free == 0 {
		engine.FullAt = now.At
	} else if rate := engine.BytesPerDay; rate != nil && *rate > 0 && free / *rate < horizonDays {
		engine.FullAt = now.At.Add(time.Duration(float64(free) / float64(*rate) * float64(day))).Truncate(time.Second)
	}
	return engine
}
