package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// startTimeout only ends the wait for a program that hangs: one that exits is noticed at once.
	startTimeout = 3 * time.Minute
	// shownOutput is how many of a program's last bytes a failed test shows.
	shownOutput = 8000
)

// Process is a program that runs beside a test.
type Process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

// StartProcess starts a command, and kills it when the test ends. A test that fails shows what it printed.
func StartProcess(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	// With a pipe in place of a file, Wait would also wait for the program's children.
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer log.Close()
	command.Stdout = log
	command.Stderr = log
	require.NoError(t, command.Start())
	p := &Process{command: command, log: log.Name(), exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = command.Wait() // ProcessState has the outcome
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			output := p.Output()
			t.Logf("the output of %s ends:\n%s", p.name(), output[max(0, len(output)-shownOutput):])
		}
	})
	return p
}

// Kill ends the program, if it still runs, and waits for that.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	<-p.exited
}

// Output is all that the program has printed.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(output)
}

func (p *Process) name() string { return filepath.Base(p.command.Path) }

// Await returns once ready holds. It fails the test as soon as one of the programs exits.
func Await(t testing.TB, ready func() bool, programs ...*Process) {
	t.Helper()
	deadline := time.Now().Add(startTimeout)
	for !ready() {
		for _, p := range programs {
			select {
			case <-p.exited:
				t.Fatalf("%s ended before it was ready: %s", p.name(), p.command.ProcessState)
			default:
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf("not ready after %s", startTimeout)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
