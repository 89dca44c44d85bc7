//go:build linux

package process

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// RootCgroup returns where the whole machine's cgroups of version 2 are mounted.
func RootCgroup() (string, error) {
	for _, folder := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var system unix.Statfs_t
		if unix.Statfs(folder, &system) == nil && system.Type == unix.CGROUP2_SUPER_MAGIC {
			return folder, nil
		}
	}
	return "", errors.New("cgroups of version 2 are not mounted at /sys/fs/cgroup")
}

// cgroups gives the path of each within the watched one, by its id, which is its folder's inode.
type cgroups map[uint64]string

func listCgroups(root string) cgroups {
	all := cgroups{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // one may go meanwhile
		var folder unix.Stat_t
		if err == nil && entry.IsDir() && unix.Stat(path, &folder) == nil {
			all[folder.Ino] = strings.TrimPrefix(path, root)
		}
		return nil
	})
	return all
}

func (t *Table) members(cgroup string) (pids []int) {
	listed, _ := os.ReadFile(filepath.Join(t.root, cgroup, "cgroup.procs")) // it may have gone
	for word := range strings.FieldsSeq(string(listed)) {
		if pid, _ := strconv.Atoi(word); pid > 0 { // zero stands for one in another namespace
			pids = append(pids, pid)
		}
	}
	return pids
}

// isIn tells the kernel's process from another that has its number, in the agent's own namespace or since.
func isIn(pid int, cgroup string) bool {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	groups, _ := proc.Cgroups()
	return slices.ContainsFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 && strings.HasSuffix(g.Path, cgroup) })
}
