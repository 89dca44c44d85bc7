package status

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/storage/roster"
)

// signEvery is how exact the time is at which a dead member was last seen.
const signEvery = 5 * time.Second

// Sign puts this member on the roster, or brings its entry up to date.
func (o *Operator) Sign(ctx context.Context) error {
	self := roster.Member{Address: o.Env.Member.View().Self, URL: o.URL, LastSeen: o.Env.Now()}
	return roster.Put(ctx, o.Env.Store, self)
}

// Attend keeps this member on the roster until the context ends.
func (o *Operator) Attend(ctx context.Context) error {
	started := o.Env.Now()
	replaced := false
	for going := true; going; going = pause.For(ctx, signEvery) {
		if !o.Env.Member.Ready() {
			continue
		}
		err := o.Sign(ctx)
		if err == nil && !replaced {
			replaced, err = o.replacePredecessor(ctx, started)
		}
		if err != nil {
			o.Env.Logger.Debug("the roster is not up to date", "error", err) // the store's failure is reported elsewhere
		}
	}
	return nil
}

// replacePredecessor takes the place of a member that had this one's URL and died before it started. It is the same
// member under a new address, as when --cluster-listen picks a free port.
func (o *Operator) replacePredecessor(ctx context.Context, started time.Time) (replaced bool, err error) {
	missing, err := o.Missing(ctx)
	i := slices.IndexFunc(missing, func(m roster.Member) bool { return m.URL == o.URL && m.LastSeen.Before(started) })
	if i < 0 {
		return false, err
	}
	err = roster.Remove(ctx, o.Env.Store, missing[i].Address)
	return err == nil, err
}

// Resign takes this member off the roster, for it is draining.
func (o *Operator) Resign(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return roster.Remove(ctx, o.Env.Store, o.Env.Member.View().Self)
}

// Missing lists the members that have left without draining. One that is out of touch with Consul misses nobody.
func (o *Operator) Missing(ctx context.Context) ([]roster.Member, error) {
	present := o.Env.Member.View().Members
	if !o.Clustered || len(present) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	all, err := roster.List(ctx, o.Env.Store)
	return slices.DeleteFunc(all, func(m roster.Member) bool { return slices.Contains(present, m.Address) }), err
}

// Dismissed is the answer to a request to forget a dead member.
type Dismissed struct {
	Member string `json:"member"`
}

type dismissRequest struct {
	Member string `query:"member" required:"true" doc:"The address of a missing member."`
}

func (o *Operator) dismiss(ctx context.Context, request *dismissRequest) (*body[Dismissed], error) {
	address := strings.TrimSpace(request.Member)
	missing, err := o.Missing(ctx)
	if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	if !slices.ContainsFunc(missing, func(m roster.Member) bool { return m.Address == address }) {
		return nil, huma.Error404NotFound(fmt.Sprintf("%q is not a missing member; one that runs can be drained", address))
	}
	if err := roster.Remove(ctx, o.Env.Store, address); err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	return &body[Dismissed]{Dismissed{address}}, nil
}

func (c *Cluster) addMissing(missing []roster.Member) {
	for _, m := range missing {
		// It may have left while the members were being asked.
		c.Members = slices.DeleteFunc(c.Members, func(asked Member) bool { return asked.Address == m.Address })
		lastSeen := m.LastSeen.Truncate(time.Second)
		c.Members = append(c.Members, Member{
			Address: m.Address, URL: m.URL, LastSeen: lastSeen, Actors: []Kind{},
			Error: "left without draining; last seen at " + lastSeen.Format(time.RFC3339),
		})
	}
}

// missing reports whether the member is out of the cluster, so that the others have its work.
func (m *Member) missing() bool { return !m.LastSeen.IsZero() }
