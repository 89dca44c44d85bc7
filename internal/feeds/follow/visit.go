package follow

import (
	"context"
	"sync"
	"time"

	"github.com/svcmap/svcmap/internal/storage/blobs"
)

const (
	notesAtOnce = 1000
	// patience is how many visits an object is left to another member, which may not be following the bucket at all.
	// That member may find a new folder this much later.
	patience = branchPolls + 2
)

// visit is one listing of a folder, and the sending of what is new in it.
type visit struct {
	*BucketFollower
	*folder
	outOfTime func() bool

	objects, subfolders int
	// left is an object that is another member's to send.
	left     string
	cutShort bool

	sending sync.WaitGroup
	failed  sync.Once
	failure error
	// later is what is left for later, under leaving.
	later   pendingObjects
	leaving sync.Mutex
}

func (v *visit) run(ctx context.Context) {
	began := v.Now()
	if v.isDay && v.age(began) > 0 {
		// A restart, or another member, need not list a past day again.
		listed := v.notes().listedAt(ctx, v.folder)
		if v.due = v.after(listed, v.restingPolls(listed)); v.due.After(began) {
			return
		}
	}
	v.fail(v.list(ctx))
	v.sending.Wait()
	if ctx.Err() == nil {
		v.conclude(ctx, began)
	}
}

func (v *visit) after(t time.Time, polls int) time.Time { return t.Add(time.Duration(polls) * v.Poll) }

func (v *visit) fail(err error) {
	if err != nil {
		v.failed.Do(func() { v.failure = err })
	}
}

func (v *visit) list(ctx context.Context) error {
	var batch []blobs.Object
	for object, err := range v.Bucket.Objects(ctx, v.key, v.isDay) {
		switch {
		case err != nil:
			return err
		case !object.IsFolder() && object.Size > 0:
			batch = append(batch, object)
		case object.IsFolder() && !v.isDay && object.Key != v.key && !ofAnotherService(object.Key):
			v.subfolders++
			v.add(object.Key)
		}
		if len(batch) == notesAtOnce {
			if err := v.sendNew(ctx, batch); err != nil || v.cutShort {
				return err
			}
			batch = nil
		}
	}
	return v.sendNew(ctx, batch)
}

// sendNew waits for a place for each object, so nothing is fetched while the server has no room for it.
func (v *visit) sendNew(ctx context.Context, objects []blobs.Object) error {
	v.objects += len(objects)
	v.Metrics.listed.WithLabelValues(v.rootURL()).Add(float64(len(objects)))
	fresh, err := v.notes().unsent(ctx, v.folder, objects)
	for _, object := range fresh {
		if !v.isDue(object.pending) {
			v.leave(object.pending)
			continue
		}
		if v.waits < patience && !v.Mine(object.Key) {
			if v.left == "" || object.Key == v.awaited {
				v.left = object.Key
			}
			v.leave(object.pending)
			continue
		}
		if v.cutShort = v.outOfTime(); v.cutShort {
			break
		}
		if err := v.places.Acquire(ctx, 1); err != nil {
			return err
		}
		v.sending.Go(func() {
			defer v.places.Release(1)
			left, err := v.send(ctx, v.folder, object.Object)
			v.leave(left)
			v.fail(err)
		})
	}
	return err
}

func (v *visit) leave(object pending) {
	v.leaving.Lock()
	defer v.leaving.Unlock()
	v.later.add(object, v.Poll)
}

// conclude says when the folder is due again.
func (v *visit) conclude(ctx context.Context, began time.Time) {
	if v.cutShort && v.failure == nil {
		return
	}
	if v.left == "" || v.left != v.awaited {
		v.awaited = v.left
		v.waits = 0
	} else {
		v.waits++
	}
	polls := v.restingPolls(began)
	switch isRoot := v.key == v.Bucket.Root(); {
	case v.failure != nil:
		polls = min(polls, 1<<min(v.failures, maxBackoff))
	case v.left != "":
		polls = 1
	case v.objects+v.subfolders == 0 && !isRoot && !v.dated():
		v.forget(v.key)
	case v.objects == 0 && v.subfolders > 0 && !v.dated():
		polls = branchPolls
	case v.isDay && v.age(began) > 0 && v.later.none():
		v.fail(v.notes().setListedAt(ctx, v.folder, began))
	}
	v.due = v.after(v.Now(), max(polls, v.objects/objectsPerPoll))
	if v.later.archived > 0 && v.later.nextAsk.Before(v.due) && v.later.nextAsk.After(began) {
		v.due = v.later.nextAsk
	}
	if v.later.archived > v.pending.archived {
		v.Sender.Log().Warn("objects are archived, and missing from the map until they are restored",
			"folder", v.Bucket.URL(v.key), "objects", v.later.archived)
	}
	v.pending = v.later
	v.report()
}

// report logs the first, second, fourth... failure in a row.
func (v *visit) report() {
	if v.failure == nil {
		v.failures = 0
		return
	}
	v.Metrics.failures.WithLabelValues(v.rootURL()).Inc()
	v.failures++
	if v.failures&(v.failures-1) == 0 {
		v.Sender.Log().Warn("cannot read all of a folder; trying again", "folder", v.Bucket.URL(v.key), "error", v.failure)
	}
}
