package agent

import (
	"fmt"
	"time"

	"github.com/svcmap/svcmap/internal/agent/dns"
	"github.com/svcmap/svcmap/internal/agent/host"
	"github.com/svcmap/svcmap/internal/agent/ledger"
	"github.com/svcmap/svcmap/internal/agent/process"
)

func (w *watcher) watchNames() error {
	if w.DNS {
		w.hosts = dns.NewBook()
		if err := w.kernel.WatchAnswers(func(message []byte) { w.hosts.Read(message, time.Now()) }); err != nil {
			return fmt.Errorf("reading DNS answers: %w", err)
		}
	}
	if !w.Processes {
		return nil
	}
	if !w.kernel.CanWatchSockets() {
		w.Logger.Info("processes are not named; that takes CAP_PERFMON, CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH")
		return nil
	}
	err := w.watchProcesses()
	if w.Cgroup == "" { // traffic is still worth having by address
		w.warnOf("processes are not named", err)
		return nil
	}
	return err
}

func (w *watcher) watchProcesses() (err error) {
	cgroup := w.Cgroup
	if cgroup == "" {
		if cgroup, err = process.RootCgroup(); err != nil {
			return err
		}
	}
	table := process.NewTable(cgroup, w.DockerData)
	if err := w.kernel.WatchSockets(cgroup, table.Meet); err != nil {
		return err
	}
	w.processes = table
	return nil
}

func (w *watcher) describe() *ledger.Host {
	h := host.Describe(w.links, w.warnOf)
	if w.processes != nil {
		h.Processes = w.processes
	}
	if w.hosts != nil {
		h.Hosts = w.hosts
	}
	return h
}
