package kafka_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/server/pipeline"
)

func TestParseURL(t *testing.T) {
	topic, err := kafka.ParseURL(" Kafka://a:9092, [::1]:9093/vpc.flows/?Region=eu-west-1&tls_ca=/ca.pem&sasl=scram-sha-512"+
		"&user=me%40example&password-env=SECRET&session-timeout=10s&readers=2&group=g\r\n", pipeline.Formats())
	require.NoError(t, err)
	assert.Equal(t, kafka.Topic{
		Brokers: []string{"a:9092", "[::1]:9093"}, Name: "vpc.flows", Region: "eu-west-1", Group: "g",
		SessionTimeout: 10 * time.Second, Readers: 2, TLS: kafka.TLS{Enabled: true, CA: "/ca.pem"},
		SASL: kafka.SASL{Mechanism: "SCRAM-SHA-512", User: "me@example", PasswordEnv: "SECRET"},
	}, topic)
}

func TestMistakesInAURLAreNamedWithoutItsSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"a:9092/t":                           "kafka://HOST:PORT",
		"kafka://a/t":                        "broker 1",
		"kafka://a:1,b:99999/t":              "broker 2",
		"kafka://a:1":                        "one topic",
		"kafka://a:1/t,u":                    "one topic",
		"kafka://me:hunter2@a:1/t":           "password-file",
		"kafka://me:hunter2?x@a:1/t":         "broker 1",
		"kafka://a:1/t?password=hunter2":     `unknown parameter "password"`,
		"kafka://a:1/t?password=hunter2%":    "%25",
		"kafka://a:1/t?region=a&region=b":    "exactly one value",
		"kafka://a:1/t?region=a&REGION=b":    "exactly one value",
		"kafka://a:1/t?tls":                  "exactly one value",
		"kafka://a:1/t?region=a/b":           "region: expected",
		"kafka://a:1/t?tls=false&tls-ca=x":   "contradicts",
		"kafka://a:1/t?tls-cert=x":           "tls-key",
		"kafka://a:1/t?sasl=gssapi":          "SCRAM-SHA-512",
		"kafka://a:1/t?sasl=plain&user=me":   "password-env",
		"kafka://a:1/t?sasl=oauthbearer":     "password-env",
		"kafka://a:1/t?sasl=aws_msk_iam":     "credentials=",
		"kafka://a:1/t?credentials=role":     "need sasl=AWS_MSK_IAM",
		"kafka://a:1/t?scope=kafka":          "need sasl=OAUTHBEARER",
		"kafka://a:1/t?format=avro":          "avro",
		"kafka://a:1/t?session-timeout=6000": "duration",
		"kafka://a:1/t?readers=0":            "above 0",
	} {
		_, err := kafka.ParseURL(text, pipeline.Formats())
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestNewRefusesWhatCouldNeverWork(t *testing.T) {
	t.Setenv("KAFKA_TEST_PASSWORD", password)
	p := pipeline.New(pipeline.Config{})
	start := func(parameters ...string) error {
		config := kafka.Config{Source: p.Source, Env: p.Env}
		for _, query := range parameters {
			topic, err := kafka.ParseURL("kafka://127.0.0.1:1/t?"+query, pipeline.Formats())
			require.NoError(t, err)
			config.Topics = append(config.Topics, topic)
		}
		_, err := kafka.New(config)
		return err
	}
	assert.NoError(t, start("region=a&sasl=plain&user=me&password-env=KAFKA_TEST_PASSWORD", "region=b"))
	assert.ErrorContains(t, start("region=a", "region=a"), "twice")
	assert.ErrorContains(t, start("tls-ca="+writeFile(t, "ca.pem", "text")), "no PEM certificate")
	assert.ErrorContains(t, start("tls-cert=missing&tls-key=missing"), "no such file")
	for _, place := range []string{"password-env", "password-file"} {
		err := start("sasl=plain&user=me&" + place + "=hunter2")
		require.ErrorContains(t, err, place)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnyTextSurvivesAsAParameter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := rapid.StringN(1, 40, -1).Draw(t, "group")
		topic, err := kafka.ParseURL("kafka://a:1/t?group="+url.QueryEscape(group), pipeline.Formats())
		require.NoError(t, err)
		assert.Equal(t, group, topic.Group)
	})
}

func FuzzParseURL(f *testing.F) {
	f.Add("kafka://a:1,[::1]:2/t?region=r&tls=true&sasl=plain&user=u&password-env=P&fields=srcaddr,dstaddr")
	f.Fuzz(func(t *testing.T, text string) {
		if topic, err := kafka.ParseURL(text, pipeline.Formats()); err == nil {
			assert.NotEmpty(t, topic.Brokers)
			assert.NotEmpty(t, topic.Name)
		}
	})
}
