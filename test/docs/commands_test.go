package docs_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

// usualServer is the address in the manual, in whose place the test puts its own server's.
const usualServer = "http://127.0.0.1:7070"

// reader follows one page, in a folder of its own.
type reader struct {
	t              *testing.T
	folder, server string
}

func TestTheCommandsOfEachPageRunOrParse(t *testing.T) {
	p := readProgram(t)
	inputs := writeInputs(t)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	server := harness.Serve(t, "--inventory", filepath.Join(inputs, "hosts.csv"), "--receiver", "default="+receiver.URL)
	reader{t, inputs, server.URL}.run("svcmap ingest logs/ traces.json")

	for _, page := range manual(t) {
		t.Run(page.name, func(t *testing.T) {
			r := reader{t, t.TempDir(), server.URL}
			require.NoError(t, os.CopyFS(r.folder, os.DirFS(inputs)))
			skipped := r.followAll(p, page.blocks["sh"])
			t.Logf("not run: %q", skipped)
			if page.name == "docs/start.md" {
				assert.Len(t, skipped, 1, "all but the line that installs completions must run")
			}
			for _, block := range page.blocks["yaml"] {
				if strings.Contains("\n"+block, "\nserve:") { // any command checks the whole file, and map opens no connection
					r.run("svcmap map logs/ --config " + harness.File(t, "svcmap.yaml", block))
				}
			}
		})
	}
}

// followAll runs the statements that are local, and returns the others.
func (r reader) followAll(p program, blocks []string) (skipped []string) {
	for _, s := range statements(r.t, strings.ReplaceAll(strings.Join(blocks, ""), usualServer, r.server)) {
		local, err := p.check(s, r.server)
		switch {
		case !assert.NoError(r.t, err, s.text) || !local:
			skipped = append(skipped, s.text)
		case strings.HasPrefix(s.text, "svcmap serve"):
			r.startAndStop(s.calls[0][1:])
		default:
			r.run(s.text)
		}
	}
	return skipped
}

// startAndStop shows that a server takes these flags. The lines after it ask the test's server, which has data.
func (r reader) startAndStop(arguments []string) {
	server := harness.NewServer(r.t)
	server.Args = arguments
	server.Prepare = r.prepare
	server.Start()
	server.OK(http.MethodGet, "/healthz", nil)
	assert.Zero(r.t, server.Stop(), arguments)
}

func (r reader) run(line string) {
	shell := exec.CommandContext(r.t.Context(), "bash", "-o", "pipefail", "-c", line)
	r.prepare(shell)
	result := harness.Finish(r.t, shell)
	// A check that reaches any verdict has worked.
	if !strings.Contains(result.Stderr, "svcmap: the check ") {
		assert.Zero(r.t, result.Status, "%s\n%s", line, result.Stderr)
	}
}

// prepare leaves out the user's environment, with its settings, proxies and credentials.
func (r reader) prepare(command *exec.Cmd) {
	command.Dir = r.folder
	command.Env = []string{
		"PATH=" + filepath.Dir(harness.Binary(r.t)) + ":" + os.Getenv("PATH"), "HOME=" + r.folder,
		"SVCMAP_SERVER=" + r.server, "SVCMAP_LISTEN=127.0.0.1:0",
	}
}
