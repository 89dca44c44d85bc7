package fulldisk

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// disk is a tmpfs in the mount namespace of a process that does nothing else, so it cannot outlast the test.
type disk struct {
	t    *testing.T
	path string
}

func newDisk(t *testing.T, size string) disk {
	point := t.TempDir()
	holder := exec.Command("sh", "-c", `mount -t tmpfs -o size="$1" tmpfs "$2" && echo && read -r _`, "sh", size, point)
	holder.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	input, err := holder.StdinPipe()
	require.NoError(t, err)
	output, err := holder.StdoutPipe()
	require.NoError(t, err)
	if err = holder.Start(); err == nil {
		t.Cleanup(func() { _ = errors.Join(input.Close(), holder.Wait()) }) // Its status is that of read.
		_, err = bufio.NewReader(output).ReadByte()
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this test needs root, to mount a file system: %v", err)
	}
	require.NoError(t, err, "this test needs root, to mount a file system")
	return disk{t, fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, point)}
}

func (d disk) free() int64 {
	var usage syscall.Statfs_t
	require.NoError(d.t, syscall.Statfs(d.path, &usage))
	return int64(usage.Bavail) * usage.Bsize
}

// leave grows or shrinks a file of somebody else's until so many bytes are free.
func (d disk) leave(free int64) {
	file, err := os.OpenFile(filepath.Join(d.path, "filler"), os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(d.t, err)
	defer file.Close()
	for {
		info, err := file.Stat()
		require.NoError(d.t, err)
		size := info.Size() + d.free() - free
		if size <= info.Size() {
			require.NoError(d.t, file.Truncate(size))
			return
		}
		// The server may have taken some meanwhile.
		if err := syscall.Fallocate(int(file.Fd()), 0, 0, size); !errors.Is(err, syscall.ENOSPC) {
			require.NoError(d.t, err)
			return
		}
	}
}
