package status

import (
	"strings"

	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/messages"
)

// describe reads the member's own metrics, so that the status and the dashboards cannot disagree.
func (o *Operator) describe() (*messages.MemberStatus, error) {
	s := &messages.MemberStatus{Url: o.URL, CreditLimit: uint64(o.Credit), PhaseSeconds: map[string]float64{}, Topics: o.topics()}
	if err := o.Room(); err != nil {
		s.StoreRefusal = strings.ToValidUTF8(err.Error(), "?")
	}
	families, err := o.Metrics.Gather()
	for _, family := range families {
		for _, series := range family.Metric {
			switch family.GetName() {
			case "process_cpu_seconds_total":
				s.CpuSeconds = series.Counter.GetValue()
			case "process_resident_memory_bytes":
				s.ResidentBytes = uint64(series.Gauge.GetValue())
			case "svcmap_records_total":
				s.Records += uint64(series.Counter.GetValue())
			case "svcmap_pending_segment_bytes":
				s.CreditUsed = uint64(series.Gauge.GetValue())
			case "svcmap_round_phase_seconds":
				s.PhaseSeconds[series.Label[0].GetValue()] = series.Histogram.GetSampleSum()
			case "svcmap_backpressure_seconds_total":
				if series.Label[0].GetValue() == persistence.Name {
					s.ThrottledSeconds = series.Counter.GetValue()
				}
			}
		}
	}
	for _, kind := range o.Env.Member.Stats() {
		s.Kinds = append(s.Kinds, &messages.KindStatus{
			Kind: kind.Kind, Activations: int64(kind.Activations), Waiting: int64(kind.MailboxDepth + kind.HeldSenders),
		})
	}
	return s, err
}

func (o *Operator) topics() (all []*messages.TopicStatus) {
	consumer := o.Kafka()
	if consumer == nil {
		return nil
	}
	for _, s := range consumer.Status() {
		all = append(all, &messages.TopicStatus{
			Region: s.Region, Topic: s.Topic, Connected: s.Connected, Paused: s.Paused, Partitions: int64(len(s.Partitions)), Lag: s.Lag,
			Messages: s.Messages, BadMessages: s.BadMessages, LostOffsets: s.LostOffsets, LastError: s.LastError,
		})
	}
	return all
}
