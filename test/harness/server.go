package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/testenv"
)

// Server is a real svcmap serve on a free port of loopback. It is killed when the test ends.
type Server struct {
	// URL stays the same across restarts.
	URL string
	// Args may be changed before a restart.
	Args []string
	// Announcement starts the part of a line that gives the URL.
	Announcement string
	// Prepare, if set, may change each command before it starts.
	Prepare func(*exec.Cmd)

	t      testing.TB
	port   int
	cmd    *exec.Cmd
	exited chan struct{}
	log    syncBuffer
}

// Serve starts a server, and returns once it answers. Unless the arguments name a store, it has a temporary one.
func Serve(t testing.TB, args ...string) *Server {
	t.Helper()
	s := NewServer(t, args...)
	s.Start()
	return s
}

// NewServer is Serve without the start.
func NewServer(t testing.TB, args ...string) *Server {
	s := &Server{t: t, Announcement: "serving", Args: append([]string{"serve", "--data", t.TempDir()}, args...)}
	s.port = testenv.FreePort(t) // reserved while the server is down too
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			log := s.Log()
			t.Logf("the log of %s ends:\n%s", s.URL, log[max(len(log)-8000, 0):])
		}
	})
	return s
}

// Start starts the server, or starts it again after it has ended, and returns once it answers.
func (s *Server) Start() {
	s.t.Helper()
	listen := "127.0.0.1:" + strconv.Itoa(s.port)
	if _, address, ok := strings.Cut(s.URL, "://"); ok {
		listen = address
	}
	cmd := exec.Command(Binary(s.t), slices.Insert(slices.Clone(s.Args), 1, "--listen", listen)...)
	cmd.Env = Command(s.t).Env
	cmd.Stdout = &s.log
	cmd.Stderr = &s.log
	if s.Prepare != nil {
		s.Prepare(cmd)
	}
	before := len(s.Log())
	exited := make(chan struct{})
	require.NoError(s.t, cmd.Start())
	s.cmd = cmd
	s.exited = exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Stop reads the status
	}()
	serving := regexp.MustCompile(s.Announcement + `.*?(https?://\S+?:\d+)\D`)
	for deadline := time.After(time.Minute); ; {
		if found := serving.FindStringSubmatch(s.Log()[before:]); found != nil {
			if s.URL == "" { // clients may be reading it during a restart
				s.URL = found[1]
			}
			return
		}
		select {
		case <-exited:
			s.t.Fatalf("the server ended: %s", s.Log()[before:])
		case <-deadline:
			s.t.Fatal("the server did not start")
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// PID is the id of the running process.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (s *Server) Signal(signal syscall.Signal) { _ = s.cmd.Process.Signal(signal) }

// Kill sends SIGKILL, and waits for the end.
func (s *Server) Kill() {
	if s.cmd != nil {
		s.Signal(syscall.SIGKILL)
		<-s.exited
	}
}

// Stop sends SIGTERM, and returns the exit status.
func (s *Server) Stop() int {
	s.Signal(syscall.SIGTERM)
	<-s.exited
	return s.cmd.ProcessState.ExitCode()
}

// Log is all that the server has printed, across restarts.
func (s *Server) Log() string { return s.log.String() }

// Answer is the outcome of a request.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Try makes a request.
func (s *Server) Try(method, path string, header http.Header, body []byte) (Answer, error) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Answer{response.StatusCode, response.Header, string(text)}, err
}

// OK makes a request that must succeed, and returns the body of the answer.
func (s *Server) OK(method, path string, body []byte) string {
	s.t.Helper()
	answer, err := s.Try(method, path, nil, body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, answer.Status, answer.Body)
	return answer.Body
}

// Map waits until all that was acknowledged is visible, and returns every page of the map of all time.
func (s *Server) Map() *servicemap.Map {
	s.t.Helper()
	s.OK(http.MethodPost, "/v1/ingest/settle", nil)
	whole := &servicemap.Map{}
	nodes := map[string]servicemap.Node{}
	// A record stamped a little ahead may lie in the next window.
	for query := (url.Values{"from": {"0"}, "to": {strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)}}); ; {
		var page struct {
			Nodes []servicemap.Node
			Edges []servicemap.Edge
			Next  string `json:"next_page_token"`
		}
		require.NoError(s.t, json.Unmarshal([]byte(s.OK(http.MethodGet, "/v1/graph?"+query.Encode(), nil)), &page))
		whole.Edges = append(whole.Edges, page.Edges...)
		for _, node := range page.Nodes {
			nodes[node.ID] = node
		}
		query.Set("page_token", page.Next)
		if page.Next == "" {
			break
		}
	}
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		whole.Nodes = append(whole.Nodes, nodes[id])
	}
	return whole
}

// Metric adds up the series whose name and labels match the pattern.
func (s *Server) Metric(pattern string) (sum float64) {
	s.t.Helper()
	series := regexp.MustCompile(`(?m)^(?:` + pattern + `)(?:\{.*\})? (\S+)$`)
	for _, match := range series.FindAllStringSubmatch(s.OK(http.MethodGet, "/metrics", nil), -1) {
		value, err := strconv.ParseFloat(match[len(match)-1], 64)
		require.NoError(s.t, err)
		sum += value
	}
	return sum
}

type syncBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
