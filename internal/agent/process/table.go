//go:build linux

package process

import (
	"path/filepath"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"

	"github.com/svcmap/svcmap/internal/agent/ledger"
)

const (
	keptOwners = 1 << 14
	// restFactor keeps each kind of search of the whole machine to a twentieth of a core.
	restFactor = 20
	// mostSiblings bounds the processes that are read to name one that has ended.
	mostSiblings = 16
)

// Table implements ledger.Processes for those in one cgroup and below it.
type Table struct {
	root, docker string

	// mutex guards what Meet uses. The sockets belong to the goroutine that calls At.
	mutex   sync.Mutex
	cgroups cgroups
	relist  pace
	// owners also holds the latest of each program and cgroup, under the PID 0.
	owners *lru.Cache[ledger.Owner, ledger.Process]

	sockets map[socket]*holder
	rescan  pace
}

// NewTable takes the cgroup's folder, and that of Docker's data.
func NewTable(cgroup, docker string) *Table {
	owners, _ := lru.New[ledger.Owner, ledger.Process](keptOwners) // it fails only for a size below 1
	return &Table{root: filepath.Clean(cgroup), docker: docker, owners: owners, cgroups: listCgroups(filepath.Clean(cgroup))}
}

// pace spaces work out by how long it takes.
type pace struct{ next time.Time }

func (p *pace) run(work func()) {
	if began := time.Now(); began.After(p.next) {
		work()
		p.next = time.Now().Add(restFactor * time.Since(began))
	}
}

// Meet reads an owner at once, since it may live for only milliseconds.
func (t *Table) Meet(owner ledger.Owner) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.meet(owner)
}

func (t *Table) meet(owner ledger.Owner) (ledger.Process, bool) {
	cgroup, known := t.cgroupOf(owner)
	f := t.read(owner.PID, cgroup)
	if f == nil || !known || !isIn(owner.PID, cgroup) {
		return ledger.Process{}, false
	}
	service := f.service()
	t.owners.Add(owner, service)
	owner.PID = 0
	t.owners.Add(owner, service)
	return service, true
}

func (t *Table) cgroupOf(owner ledger.Owner) (path string, known bool) {
	if _, known = t.cgroups[owner.Cgroup]; !known {
		t.relist.run(func() { t.cgroups = listCgroups(t.root) })
	}
	path, known = t.cgroups[owner.Cgroup]
	return path, known
}

// Of names an owner that ended before it could be read as the last run of its program in that cgroup was named.
func (t *Table) Of(owner ledger.Owner) ledger.Process {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if service, found := t.owners.Get(owner); found {
		return service
	}
	service, found := t.meet(owner)
	if !found {
		service, found = t.owners.Get(ledger.Owner{Cgroup: owner.Cgroup, Program: owner.Program})
	}
	if !found {
		service = t.bySiblings(owner)
	}
	t.owners.Add(owner, service)
	return service
}

// bySiblings gives an owner that has ended the name that it would have had with the variables of those beside it, if
// they all give one name.
func (t *Table) bySiblings(owner ledger.Owner) ledger.Process {
	cgroup, known := t.cgroupOf(owner)
	alone := facts{program: unix.ByteSliceToString(owner.Program[:]), cgroup: cgroup, workload: t.containerOf(cgroup)}
	var siblings []int
	if known {
		siblings = t.members(cgroup)
	}
	names := map[ledger.Process]bool{}
	for _, pid := range siblings[:min(len(siblings), mostSiblings)] {
		if f := t.read(pid, cgroup); f != nil {
			f.program = alone.program
			f.arguments = nil
			names[f.service()] = true
		}
	}
	for service := range names {
		if len(names) == 1 && len(siblings) <= mostSiblings {
			return service
		}
	}
	return alone.service()
}
