package cluster

import (
	"errors"

	"google.golang.org/protobuf/proto"
)

var errPanicked = errors.New("the actor panicked")

// gather hands a grain this letter together with all that wait, and answers the others.
func (a *activation) gather(grain Gathering, first *letter) {
	e := first.batch.epoch
	all := []proto.Message{first.message}
	var others []*letter
	for _, l := range a.mailbox.takeAll() {
		if l.batch.ctx.Err() != nil {
			continue
		}
		*l.result() = Result{Err: errViewChanged}
		if l.batch.epoch != e {
			l.answer()
			continue
		}
		l.result().Err = errPanicked
		others = append(others, l)
		all = append(all, l.message)
	}
	defer func() {
		a.host.handled.Add(uint64(len(others)))
		for _, l := range others {
			// A handler that outlived its epoch may have answered from stale state.
			if e.live(clock()) {
				l.answer()
			}
		}
	}()
	results := grain.HandleAll(e.ctx, all)
	*first.result() = results[0]
	for i, l := range others {
		*l.result() = results[i+1]
	}
}

func (l *letter) answer() {
	l.answered.Store(true)
	l.batch.count(1)
}
