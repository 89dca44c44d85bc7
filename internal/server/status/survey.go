package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors/status"
	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/internal/storage/roster"
	"github.com/svcmap/svcmap/messages"
)

// sampleLength lies between the two readings of each member, from which its rates come.
const sampleLength = time.Second

func (o *Operator) survey(ctx context.Context) *Cluster {
	var before []cluster.MemberResult
	var storeErr error
	var probes sync.WaitGroup
	probes.Go(func() { before = o.readMembers(ctx) })
	probes.Go(func() { storeErr = o.probeStore(ctx) })
	time.Sleep(sampleLength)
	var missing []roster.Member
	probes.Go(func() { missing, _ = o.Missing(ctx) }) // the probe of the store tells of a failure
	after := o.readMembers(ctx)
	probes.Wait()

	view := o.Env.Member.View()
	progress := o.Env.Progress.Last()
	c := summarise(before, after)
	c.addMissing(missing)
	c.markCutOff(o.Env.Member.CutOff())
	c.StoreRewinds = o.recentRewinds()
	c.HeldLanes = o.heldLanes()
	c.AnsweredBy = view.Self
	c.WaitingWindows = progress.WaitingWindows
	if progress.AsOf > 0 {
		c.AsOf = new(time.UnixMilli(progress.AsOf).UTC())
		c.LagSeconds = float64(max(o.Env.Now().UnixMilli()-progress.AsOf, 0)) / 1000
	}
	if storeErr != nil {
		c.StoreError = storeErr.Error()
	}
	c.HeldUpBy = c.diagnose(len(view.Members) > 0)
	return c
}

func (o *Operator) readMembers(ctx context.Context) []cluster.MemberResult {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return o.Env.Member.AskMembers(ctx, status.Name, &messages.GetMemberStatus{})
}

func (o *Operator) probeStore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	_, err := layout.Ledger().Get(ctx, o.Env.Store)
	return err
}

func summarise(before, after []cluster.MemberResult) *Cluster {
	c := &Cluster{Topics: []Topic{}, phaseSeconds: map[string]float64{}}
	earlier := map[string]*messages.MemberStatus{}
	for _, result := range before {
		earlier[result.Member], _ = cluster.Reply[*messages.MemberStatus](result.Reply, result.Err)
	}
	for _, result := range after {
		now, err := cluster.Reply[*messages.MemberStatus](result.Reply, result.Err)
		switch then := earlier[result.Member]; {
		case err != nil:
			c.Members = append(c.Members, Member{Address: result.Member, Error: err.Error(), Actors: []Kind{}})
		case then == nil: // it has just joined, and has no rates yet
			c.add(result.Member, now, now)
		default:
			c.add(result.Member, then, now)
		}
	}
	c.shareLoad()
	return c
}

// rate is zero for a total that has started again.
func rate[T uint64 | float64](then, now T) float64 {
	return float64(now-min(then, now)) / sampleLength.Seconds()
}

func (c *Cluster) add(address string, then, now *messages.MemberStatus) {
	m := Member{
		Address: address, Reachable: true, URL: now.Url, MemoryBytes: now.ResidentBytes, CreditUsed: now.CreditUsed, CreditLimit: now.CreditLimit,
		Cores: rate(then.CpuSeconds, now.CpuSeconds), RecordsPerSecond: rate(then.Records, now.Records),
	}
	for _, kind := range now.Kinds {
		m.Actors = append(m.Actors, Kind{Kind: kind.Kind, Active: kind.Activations, MailboxDepth: kind.Waiting})
	}
	c.Members = append(c.Members, m)
	c.StoreRefusal = cmp.Or(c.StoreRefusal, now.StoreRefusal)
	for phase, seconds := range now.PhaseSeconds {
		c.phaseSeconds[phase] += rate(then.PhaseSeconds[phase], seconds)
	}
	c.throttledSeconds += rate(then.ThrottledSeconds, now.ThrottledSeconds)
	for i, share := range now.Topics {
		topic := c.topic(share)
		topic.add(share)
		if i < len(then.Topics) {
			topic.MessagesPerSecond += rate(then.Topics[i].Messages, share.Messages)
		}
	}
}

func (c *Cluster) topic(share *messages.TopicStatus) *Topic {
	i := slices.IndexFunc(c.Topics, func(t Topic) bool { return t.Region == share.Region && t.Topic == share.Topic })
	if i < 0 {
		i = len(c.Topics)
		c.Topics = append(c.Topics, Topic{Region: share.Region, Topic: share.Topic})
	}
	return &c.Topics[i]
}

func (t *Topic) add(share *messages.TopicStatus) {
	t.Partitions += share.Partitions
	t.Lag += share.Lag
	t.BadMessages += share.BadMessages
	t.LostOffsets += share.LostOffsets
	if share.Paused {
		t.Paused++
	}
	if !share.Connected {
		t.Disconnected++
		t.Error = share.LastError
	}
}

func (c *Cluster) shareLoad() {
	var cores float64
	for _, m := range c.Members {
		cores += m.Cores
	}
	for i := range c.Members {
		if cores > 0 {
			c.Members[i].LoadShare = c.Members[i].Cores / cores
		}
	}
}
