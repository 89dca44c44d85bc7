package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

// rotatedLog is a log in a followed folder, whose writer does not append.
type rotatedLog struct {
	t       *testing.T
	server  *harness.Server
	path    string
	writer  *os.File
	written int
	rotate  func()
	// layout is that of a record, given its port.
	layout string
}

func followRotated(t *testing.T, directives ...string) *rotatedLog {
	logrotate := testenv.Require(t, "logrotate")
	log := &rotatedLog{t: t, path: filepath.Join(t.TempDir(), "flows.log")}
	log.layout = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 %d 443 6 1 1 1767268800 1767268800 ACCEPT OK\n"
	log.open()
	log.server = harness.Serve(t, "--follow", filepath.Dir(log.path))
	rule := fmt.Sprintf("%q {\nrotate 9\n%s\n}\n", log.path, strings.Join(directives, "\n"))
	settings := harness.File(t, "settings", rule)
	log.rotate = func() {
		output, err := exec.Command(logrotate, "--force", "--state", settings+".state", settings).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	return log
}

func (l *rotatedLog) open() {
	writer, err := os.OpenFile(l.path, os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { assert.NoError(l.t, writer.Close()) })
	l.writer = writer
}

func (l *rotatedLog) write(lines int) {
	for range lines {
		_, err := fmt.Fprintf(l.writer, l.layout, 33000+l.written)
		require.NoError(l.t, err)
		l.written++
	}
}

func (l *rotatedLog) await() { awaitLines(l.t, l.server, l.written) }

func TestCopyTruncateWithAWriterThatDoesNotAppend(t *testing.T) {
	t.Parallel()
	headers := map[string]string{"no header": "", "a header": "srcport srcaddr dstaddr dstport start bytes\n"}
	for name, header := range headers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := followRotated(t, "copytruncate", "compress", "delaycompress")
			if header != "" {
				log.layout = "%d 10.0.0.1 10.0.0.2 443 1767268800 1\n"
			}
			_, err := log.writer.WriteString(header)
			require.NoError(t, err)
			for range 3 {
				log.write(400)
				log.await()
				log.write(130)
				log.rotate()
			}
			log.write(10)
			log.await()
			assert.NotContains(t, log.server.Log(), "malformed")
		})
	}
}

func TestRotationOutOfTheFolderLosesNothing(t *testing.T) {
	t.Parallel()
	log := followRotated(t, "create", "olddir "+t.TempDir())
	for range 2 {
		log.write(200)
		log.await()
		log.write(200)
		log.rotate()
		log.write(50)
		log.await()
		log.write(10) // the writer has still not been told
		log.open()
	}
	log.write(1)
	log.await()
}

func TestCopyTruncateOutOfTheFolderIsReported(t *testing.T) {
	t.Parallel()
	log := followRotated(t, "copytruncate", "olddir "+t.TempDir())
	log.write(20)
	log.await()
	log.rotate()
	log.write(5)
	log.await()
	awaitLog(t, log.server, "no copy of it is in a followed folder")
}
