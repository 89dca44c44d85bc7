//go:build linux

package process

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/kube"
)

var dockerID = regexp.MustCompile(`docker[-/]([0-9a-f]{64})`)

// read returns nil for a process that has ended. What the agent may not read is left out.
func (t *Table) read(pid int, cgroup string) *facts {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	f := &facts{cgroup: cgroup}
	f.variables, _ = proc.Environ()
	f.program, _ = proc.Comm()
	// Last, because it is empty once the process has begun to end, and the environment may then have been too.
	if f.arguments, _ = proc.CmdLine(); len(f.arguments) == 0 || f.program == "" {
		return nil
	}
	f.workload = cmp.Or(podOf(pid, f), t.containerOf(cgroup))
	return f
}

// podOf goes by the pod's host name, unless that is the node's.
func podOf(pid int, f *facts) string {
	if !strings.Contains(f.cgroup, "kubepods") {
		return ""
	}
	inside := func(path string) string {
		// A link in the container must not lead to the machine's own files.
		root, err := os.OpenRoot(filepath.Join("/proc", strconv.Itoa(pid), "root"))
		if err != nil {
			return ""
		}
		defer root.Close()
		if info, err := root.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxName {
			return ""
		}
		content, _ := root.ReadFile(path)
		return strings.TrimSpace(string(content))
	}
	pod := cmp.Or(f.variable("HOSTNAME"), inside("etc/hostname"))
	if node, _ := os.Hostname(); pod == "" || pod == node {
		return ""
	}
	const account = "run/secrets/kubernetes.io/serviceaccount/namespace"
	workload := string(kube.OwnerOf([]byte(pod)))
	if namespace := cmp.Or(inside(account), inside("var/"+account)); namespace != "" {
		return namespace + "/" + workload
	}
	return workload
}

// containerOf reads Docker's own file, so that the agent needs no right to its socket.
func (t *Table) containerOf(cgroup string) string {
	id := dockerID.FindStringSubmatch(cgroup)
	if id == nil {
		return ""
	}
	var container struct {
		Name   string
		Config struct{ Labels map[string]string }
	}
	content, err := os.ReadFile(filepath.Join(t.docker, "containers", id[1], "config.v2.json"))
	if err != nil || json.Unmarshal(content, &container) != nil {
		return ""
	}
	labels := container.Config.Labels
	return cmp.Or(labels["com.docker.compose.service"], labels["com.docker.swarm.service.name"], strings.TrimPrefix(container.Name, "/"))
}
