//go:build linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Patience is how long anything may take on a loaded machine.
const Patience = 90 * time.Second

// Process is a program running on a machine. It is stopped when the test ends.
type Process struct {
	machine *Machine
	cmd     *exec.Cmd
	log     string
	exited  chan struct{}
}

// StartIn starts a command on the machine, in the cgroup of a folder.
func (m *Machine) StartIn(cgroup string, cmd *exec.Cmd) *Process {
	m.t.Helper()
	folder, err := os.Open(cgroup)
	require.NoError(m.t, err)
	defer folder.Close()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.UseCgroupFD = true
	cmd.SysProcAttr.CgroupFD = int(folder.Fd())
	return m.Start(cmd)
}

// Start starts a command on the machine.
func (m *Machine) Start(cmd *exec.Cmd) *Process {
	m.t.Helper()
	p := &Process{machine: m, cmd: cmd, log: filepath.Join(m.t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	require.NoError(m.t, err)
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	Must(m, func() (any, error) { return nil, cmd.Start() })
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // Wait reads the status
	}()
	m.t.Cleanup(func() {
		p.Stop()
		if m.t.Failed() {
			m.t.Logf("%s:\n%s", cmd, p.Log())
		}
	})
	return p
}

// Log is all that the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log) // it lasts as long as the test
	return string(text)
}

// Await returns once the log matches the pattern, with the pattern's last group.
func (p *Process) Await(pattern string) string {
	p.machine.t.Helper()
	wanted := regexp.MustCompile(pattern)
	deadline := time.Now().Add(Patience)
	for ended := false; ; {
		if found := wanted.FindStringSubmatch(p.Log()); found != nil {
			return found[len(found)-1]
		}
		require.False(p.machine.t, ended || time.Now().After(deadline), "%s did not print %q", p.cmd.Path, pattern)
		select {
		case <-p.exited:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Stop sends SIGTERM, and returns the exit status.
func (p *Process) Stop() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	return p.Wait()
}

// Interrupt sends SIGINT, and returns once the process has ended.
func (p *Process) Interrupt() {
	_ = p.cmd.Process.Signal(syscall.SIGINT) // it may have ended
	p.Wait()
}

// Kill sends SIGKILL.
func (p *Process) Kill() { _ = p.cmd.Process.Kill() }

// Wait returns the exit status, and kills a process that takes too long.
func (p *Process) Wait() int {
	defer time.AfterFunc(Patience, p.Kill).Stop()
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// CPU is the time that the process has used so far.
func (p *Process) CPU() time.Duration {
	var used unix.Timespec
	clock := ^int32(p.cmd.Process.Pid)<<3 | 2 // as clock_getcpuclockid makes it
	if unix.ClockGettime(clock, &used) == nil {
		return time.Duration(used.Nano())
	}
	<-p.exited
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}
