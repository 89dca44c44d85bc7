package process

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/agent/ledger"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// maxName keeps a batch of records within what Kafka takes.
const maxName = 100

// facts is what could be read of a process.
type facts struct {
	program              string
	arguments, variables []string
	// workload is that of its container or pod, and cgroup its path.
	workload, cgroup string
}

// service prefers the name that the process has in its spans and metrics.
func (f *facts) service() ledger.Process {
	attributes := map[string]string{}
	for pair := range strings.SplitSeq(f.variable("OTEL_RESOURCE_ATTRIBUTES"), ",") {
		key, value, _ := strings.Cut(pair, "=")
		attributes[strings.TrimSpace(key)], _ = url.PathUnescape(strings.TrimSpace(value))
	}
	name := cmp.Or(f.variable("OTEL_SERVICE_NAME"), attributes["service.name"])
	if namespace := attributes["service.namespace"]; name != "" && namespace != "" {
		name = namespace + "/" + name
	}
	return ledger.Process{
		Name:        fit(cmp.Or(name, f.workload, unitOf(f.cgroup), f.script(), f.wholeProgram())),
		Environment: fit(cmp.Or(attributes["deployment.environment.name"], attributes["deployment.environment"])),
		Kind:        kindOf(f.program),
	}
}

func fit(name string) string { return topology.Shorten(strings.ToValidUTF8(name, "?"), maxName) }

func (f *facts) variable(name string) string {
	for _, variable := range f.variables {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// unitOf returns the systemd service of a cgroup, unless that is one which runs other people's programs.
func unitOf(cgroup string) string {
	for _, part := range slices.Backward(strings.Split(cgroup, "/")) {
		if unit, found := strings.CutSuffix(part, ".service"); found {
			unit, _, _ = strings.Cut(unit, "@")
			runners := []string{"user", "ssh", "sshd", "cron", "crond", "atd", "getty", "supervisor", "supervisord", "containerd", "docker"}
			if slices.Contains(runners, unit) {
				return ""
			}
			return unit
		}
	}
	return ""
}

// wholeProgram undoes the kernel's cut of the name.
func (f *facts) wholeProgram() string {
	const kept = 15
	if len(f.arguments) > 0 && len(f.program) == kept && strings.HasPrefix(path.Base(f.arguments[0]), f.program) {
		return strings.Fields(path.Base(f.arguments[0]))[0]
	}
	return f.program
}

// script names what an interpreter runs, since its own name would make one service of all that are written in its language.
func (f *facts) script() string {
	if len(f.arguments) == 0 {
		return ""
	}
	endings := map[string][]string{
		"node": {".js", ".mjs", ".cjs", ".ts"}, "java": {".jar"}, "python": {".py"}, "ruby": {".rb"}, "php": {".php"}, "dotnet": {".dll"},
	}[strings.TrimRight(path.Base(f.arguments[0]), "0123456789.")]
	for i, argument := range f.arguments[1:] {
		loaded := slices.Contains([]string{"-r", "--require", "--import", "-cp", "-classpath"}, f.arguments[i])
		if loaded || strings.HasPrefix(argument, "-") || !slices.Contains(endings, path.Ext(argument)) {
			continue
		}
		generic := []string{"index", "main", "server", "app", "src", "dist", "bin", "build", "lib"}
		for _, part := range slices.Backward(strings.Split(strings.TrimSuffix(argument, path.Ext(argument)), "/")) {
			if strings.Trim(part, ".") != "" && !slices.Contains(generic, part) {
				return part
			}
		}
		return strings.TrimSuffix(path.Base(argument), path.Ext(argument))
	}
	return ""
}

func kindOf(program string) topology.Kind {
	switch program {
	case "nginx", "haproxy", "envoy", "traefik", "caddy", "pgbouncer", "docker-proxy":
		return topology.Proxy
	case "postgres", "postmaster", "mysqld", "mariadbd", "mongod", "redis-server", "valkey-server", "memcached", "etcd":
		return topology.Database
	}
	return topology.Service
}
