package e2e_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/harness"
)

// No command here may listen or connect off loopback, even if a guard fails. So each has a second fault, which stops it
// just after the guards, and shows that they let it pass.

func TestServersRefuseTokensInTheClear(t *testing.T) {
	t.Parallel()
	tokens := []string{"--read-token=r", "--ingest-token=i", "--admin-token=a"}
	const noSuchPort = "0.0.0.0:99999"
	for _, command := range []string{"serve", "demo"} {
		for _, listeners := range [][]string{
			{"--listen", noSuchPort},
			{"--listen", "127.0.0.1:99999", "--otlp-grpc-listen", noSuchPort},
		} {
			run := func(more ...string) harness.Result {
				return harness.Run(t, slices.Concat([]string{command}, tokens, listeners, more)...)
			}
			refused := run()
			assert.NotZero(t, refused.Status)
			assert.Contains(t, refused.Stderr, "give --tls-cert and --tls-key, or --behind-tls-proxy", listeners)
			assert.Contains(t, run("--behind-tls-proxy").Stderr, "invalid port")
			assert.Contains(t, run("--tls-cert=absent", "--tls-key=absent").Stderr, "open absent")
		}
	}
}

func TestServersSendNoSecretInTheClear(t *testing.T) {
	t.Parallel()
	run := func(flags string, variables ...string) harness.Result {
		args := append([]string{"serve", "--listen=127.0.0.1:99999"}, strings.Fields(flags)...)
		command := harness.Command(t, args...)
		command.Env = append(command.Env, variables...)
		return harness.Finish(t, command)
	}
	const member = "--store=postgres://127.0.0.1:1/db --consul="
	const kafka = "--kafka=kafka://127.0.0.1:1,far.invalid:9092/flows?user=me&password-env=PASSWORD&sasl="
	for _, flags := range []string{
		member + "far.invalid:8500 --consul-token=hunter2",
		"--consul-catalog=http://far.invalid:8500 --consul-catalog-token=hunter2",
		"--properties-url=http://far.invalid/owners --properties-token=hunter2",
		"--properties-url=http://me:hunter2@far.invalid/owners",
		"--scrape=http://me:hunter2@far.invalid/metrics",
		"--sse=http://me:hunter2@far.invalid/stream",
		"--receiver=team=http://me:hunter2@far.invalid/hook",
		kafka + "plain",
	} {
		refused := run(flags + " --allow-cleartext=other.invalid")
		assert.Equal(t, 2, refused.Status, flags)
		assert.Contains(t, refused.Stderr, "--allow-cleartext far.invalid", flags)
		assert.NotContains(t, refused.Stderr, "hunter2")
		assert.Contains(t, run(flags+" --allow-cleartext=far.invalid").Stderr, "invalid port", flags)
	}
	assert.Contains(t, run(member+"far.invalid:8500", "CONSUL_HTTP_TOKEN=hunter2").Stderr, "in the clear")
	for _, flags := range []string{
		member + "far.invalid:8500",
		member + "127.0.0.1:1 --consul-token=hunter2",
		member + "https://far.invalid:8501 --consul-token=hunter2",
		member + "far.invalid:8501 --consul-token=hunter2 --consul-ca=ca.pem",
		"--scrape=http://far.invalid/metrics",
		kafka + "plain&tls=true",
		kafka + "scram-sha-256",
	} {
		assert.Contains(t, run(flags).Stderr, "invalid port", flags)
	}
}

func TestClientsSendNoTokenInTheClear(t *testing.T) {
	t.Parallel()
	absent := filepath.Join(t.TempDir(), "absent")
	for _, args := range [][]string{
		{"ingest", absent, "--server=far.invalid:7070", "--token=hunter2"},
		{"ingest", absent, "--server=http://me:hunter2@far.invalid"},
		{"agent", "--interval=0", "--server=http://far.invalid:7070", "--token=hunter2"},
		{"agent", "--interval=0", "--kafka=kafka://far.invalid:9092/flows?sasl=plain&user=me&password-env=PASSWORD"},
	} {
		refused := harness.Run(t, args...)
		assert.Equal(t, 2, refused.Status, args)
		assert.Contains(t, refused.Stderr, "--allow-cleartext far.invalid", args)
		assert.NotContains(t, refused.Stderr, "hunter2")
		assert.Regexp(t, "absent|interval", harness.Run(t, append(args, "--allow-cleartext=far.invalid")...).Stderr)
	}
}
