package testenv

import (
	"fmt"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPortIsReservedThoughNothingListens(t *testing.T) {
	port := FreePort(t)
	assert.Less(t, port+twinOffset, 32768)
	_, reservedTwice := reserve(port)
	assert.False(t, reservedTwice)
	assert.False(t, inUse(port))
	for _, own := range []int{port, port + twinOffset} {
		listener, err := net.Listen("tcp", loopback(own))
		require.NoError(t, err)
		assert.True(t, inUse(own))
		require.NoError(t, listener.Close())
	}
}

// doomed records the failure of a test.
type doomed struct {
	testing.TB
	log      strings.Builder
	cleanups []func()
}

func (d *doomed) Failed() bool                    { return true }
func (d *doomed) Cleanup(cleanup func())          { d.cleanups = append(d.cleanups, cleanup) }
func (d *doomed) Logf(format string, args ...any) { fmt.Fprintf(&d.log, format, args...) }
func (d *doomed) Fatalf(format string, args ...any) {
	d.Logf(format, args...)
	runtime.Goexit()
}

func TestAProgramThatExitsFailsTheTestWithItsOutput(t *testing.T) {
	test := &doomed{TB: t}
	process := StartProcess(test, exec.Command("sh", "-c", "echo port taken >&2; exit 7"))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		Await(test, func() bool { return false }, process)
	}()
	<-ended
	for _, cleanup := range test.cleanups {
		cleanup()
	}
	assert.Contains(t, test.log.String(), "sh ended before it was ready: exit status 7")
	assert.Contains(t, test.log.String(), "port taken")
}
