//go:build linux

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func (l *Lab) plain(name string, args ...string) func() *exec.Cmd {
	path := testenv.Require(l.t, name)
	return func() *exec.Cmd { return exec.Command(path, args...) }
}

func (l *Lab) startData() {
	names := []string{"--keep-in-foreground", "--log-facility=-", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--pid-file=", "--local=/#/"}
	for name, address := range map[string]string{
		"lb.corp.test": lbAddress, "app1.corp.test": app1Address, "app2.corp.test": app2Address, "data.corp.test": dataAddress,
		"api.pay.example": payAddress, "api.mail.example": mailAddress,
	} {
		names = append(names, "--host-record="+name+","+address)
	}
	l.run(
		program{name: "postgresql", host: "data", unit: "postgresql@main.service", ready: "ready to accept", command: l.postgres()},
		program{name: "redis-server", host: "data", ready: "Ready to accept", command: l.plain("redis-server", "--protected-mode", "no", "--save", "")},
		program{name: "dnsmasq", host: "data", ready: "started", command: l.plain("dnsmasq", names...)},
	)
}

func (l *Lab) postgres() func() *exec.Cmd {
	const nobody = 65534
	folder, err := os.MkdirTemp("", "svcmap-lab-") // the parent of t.TempDir is closed to other users
	require.NoError(l.t, err)
	l.t.Cleanup(func() { require.NoError(l.t, os.RemoveAll(folder)) })
	require.NoError(l.t, os.Chown(folder, nobody, nobody))
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(testenv.PostgresBin(l.t), name), append(args, "-D", folder)...)
		cmd.Dir = folder
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return cmd
	}
	output, err := command("initdb", "--username=shop", "--no-sync", "--no-locale").CombinedOutput()
	require.NoError(l.t, err, "%s", output)
	require.NoError(l.t, os.WriteFile(filepath.Join(folder, "pg_hba.conf"), []byte("host all all all trust\n"), 0))
	return func() *exec.Cmd { return command("postgres", "-h", "*", "-k", "", "-F") }
}

func (l *Lab) startServices() {
	built := filepath.Join(l.t.TempDir(), "service")
	build := exec.Command("go", "build", "-o", built, "./test/lab/service")
	build.Dir = harness.Root()
	output, err := build.CombinedOutput()
	require.NoError(l.t, err, "%s", output)
	folder := filepath.Join(harness.Root(), "test", "lab", "node")
	require.DirExists(l.t, filepath.Join(folder, "node_modules"), "run make test, which installs them")
	node := []string{testenv.Require(l.t, "node"), "--require", "@opentelemetry/auto-instrumentations-node/register", "service.js"}

	service := func(name, host string, port int, words []string, more ...string) program {
		return program{name: name, host: host, ready: "listening", sends: true, command: func() *exec.Cmd {
			cmd := l.onHost(host, append([]string{
				"OTEL_SERVICE_NAME=" + name, fmt.Sprint("PORT=", port), "FAULTS=" + l.faults,
				"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + opsAddress + ":4318", "OTEL_LOGS_EXPORTER=none",
				"OTEL_RESOURCE_ATTRIBUTES=deployment.environment.name=prod,team=shop,service.version=" + l.Version,
				"OTEL_METRIC_EXPORT_INTERVAL=1000", "OTEL_METRIC_EXPORT_TIMEOUT=1000", "OTEL_BSP_SCHEDULE_DELAY=1000",
				"OTEL_NODE_RESOURCE_DETECTORS=env,host,process", // so that nothing looks for a cloud's metadata
			}, more...), words...)
			cmd.Dir = folder
			return cmd
		}}
	}
	l.run(
		// Its calls reach the server long before their other halves.
		service("frontend", "app1", 3001, node, "OTEL_BSP_SCHEDULE_DELAY=100"),
		service("cart", "app1", 3002, node),
		service("checkout", "app1", 3005, node),
		service("stock", "app2", 3004, node, "OTEL_METRICS_EXPORTER=prometheus", "OTEL_EXPORTER_PROMETHEUS_HOST=0.0.0.0"),
		service("payments", "app2", 3003, []string{built}),
		service("fraud", "app2", 3006, []string{built}),
	)
}

func (l *Lab) startProxies() {
	folder := l.t.TempDir()
	nginx := harness.File(l.t, "nginx.conf", `daemon off; user root; pid nginx.pid; error_log stderr notice; events {}
http { access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  server { listen 80; location / { proxy_pass http://`+app1Address+`:3001; proxy_set_header X-Forwarded-For $remote_addr; } } }
`)
	haproxy := harness.File(l.t, "haproxy.cfg", `global
  log stdout format raw daemon
  maxconn 200
defaults
  mode http
  timeout connect 20s
  timeout client 60s
  timeout server 60s
listen payments
  bind :9000
  server one `+app2Address+`:3003 check inter 1s fall 100
frontend exporter
  bind :8404
  http-request use-service prometheus-exporter
`)
	l.run(
		program{name: "nginx", host: "lb", ready: "start worker process", command: l.plain("nginx", "-p", folder, "-e", "stderr", "-c", nginx)},
		program{name: "haproxy", host: "lb", ready: "Loading success", command: l.plain("haproxy", "-W", "-db", "-f", haproxy)},
	)
}

func (l *Lab) startMonitoring() {
	prometheus := harness.File(l.t, "prometheus.yml", `global: {scrape_interval: 1s}
remote_write: [{url: "http://127.0.0.1:4318/api/v1/write", queue_config: {batch_send_deadline: 500ms}}]
scrape_configs:
  - {job_name: stock, static_configs: [{targets: ["`+app2Address+`:9464"]}]}
  - {job_name: haproxy, static_configs: [{targets: ["`+lbAddress+`:8404"]}]}
`)
	alertmanager := harness.File(l.t, "alertmanager.yml", "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
	l.run(
		program{name: "prometheus", host: "ops", ready: "Server is ready", sends: true, command: l.plain("prometheus",
			"--config.file="+prometheus, "--storage.tsdb.path="+l.t.TempDir(), "--web.listen-address=127.0.0.1:9090")},
		program{name: "alertmanager", host: "ops", ready: "Listening", command: l.plain("prometheus-alertmanager",
			"--config.file="+alertmanager, "--storage.path="+l.t.TempDir(), "--web.listen-address=127.0.0.1:9093", "--cluster.listen-address=")},
	)
}

// startJob starts what has no instrumentation, and whose clients live for milliseconds.
func (l *Lab) startJob() {
	script := fmt.Sprintf(`trap exit TERM; while :; do
  %s -h data.corp.test -U shop -c 'SELECT 1' postgres >/dev/null; %s -s http://api.mail.example/; echo reported; sleep 1
done`, filepath.Join(testenv.PostgresBin(l.t), "psql"), testenv.Require(l.t, "curl"))
	command := func() *exec.Cmd { return l.onHost("app2", nil, "sh", "-c", script) }
	l.run(program{name: "report", host: "app2", unit: "report.service", ready: "reported", command: command})
}
