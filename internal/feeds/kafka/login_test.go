package kafka_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/test/testenv"
)

// doorman is a broker that takes any login, and keeps the last. The imitation knows neither OAuth nor IAM.
type doorman struct {
	options          []kgo.Opt
	mutex            sync.Mutex
	mechanism, login string
}

func startDoorman(t *testing.T, parameters string) *doorman {
	cluster := testenv.StartKafka(t)
	d := &doorman{}
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		d.mutex.Lock()
		defer d.mutex.Unlock()
		switch request := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			d.mechanism = request.Mechanism
			return request.ResponseKind(), nil, true
		case *kmsg.SASLAuthenticateRequest:
			d.login = string(request.SASLAuthBytes)
			response := &kmsg.SASLAuthenticateResponse{Version: request.Version}
			if d.mechanism == "AWS_MSK_IAM" {
				response.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
			}
			return response, nil, true
		}
		return nil, nil, false
	})
	topic, err := kafka.ParseURL("kafka://"+cluster.Address+"/flows?"+parameters, pipeline.Formats())
	require.NoError(t, err)
	d.options, err = topic.Connection()
	require.NoError(t, err)
	return d
}

// connect returns the mechanism and the login of a new connection.
func (d *doorman) connect(t *testing.T) (string, error) {
	client, err := kgo.NewClient(d.options...)
	require.NoError(t, err)
	defer client.Close()
	err = client.Ping(t.Context())
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.mechanism + " " + d.login, err
}

func (d *doorman) expect(t *testing.T, want string) {
	login, err := d.connect(t)
	require.NoError(t, err)
	assert.Equal(t, want, login)
}

func TestATokenInAFileIsReadForEachConnection(t *testing.T) {
	file := writeFile(t, "token", "first\n")
	d := startDoorman(t, "sasl=oauthbearer&extensions=logicalCluster:lkc-1,identityPoolId:pool-1&password-file="+file)
	const extensions = "\x01identityPoolId=pool-1\x01logicalCluster=lkc-1\x01\x01"
	d.expect(t, "OAUTHBEARER n,,\x01auth=Bearer first"+extensions)
	require.NoError(t, os.WriteFile(file, []byte("second"), 0o600))
	d.expect(t, "OAUTHBEARER n,,\x01auth=Bearer second"+extensions)
}

func startIssuer(t *testing.T, life string) (parameters string) {
	var issued atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		if id != "svcmap" || secret != "right" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "read list" {
			w.WriteHeader(http.StatusUnauthorized)
			_ = json.NewEncoder(w).Encode(map[string]string{"error": "invalid_client", "error_description": r.FormValue("client_secret")})
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":"token%d"%s}`, issued.Add(1), life)
	}))
	t.Cleanup(issuer.Close)
	return "sasl=oauthbearer&user=svcmap&scope=read+list&token-url=" + url.QueryEscape(issuer.URL)
}

func TestAnIssuedTokenServesUntilItNearlyExpires(t *testing.T) {
	for life, second := range map[string]string{`,"expires_in":3600`: "token1", `,"expires_in":30`: "token2", "": "token2"} {
		d := startDoorman(t, startIssuer(t, life)+"&password-file="+writeFile(t, "secret", "right"))
		d.expect(t, "OAUTHBEARER n,,\x01auth=Bearer token1\x01\x01")
		d.expect(t, "OAUTHBEARER n,,\x01auth=Bearer "+second+"\x01\x01")
	}
}

func TestARefusedSecretIsNotRepeatedAndCanBeReplaced(t *testing.T) {
	file := writeFile(t, "secret", "hunter2")
	d := startDoorman(t, startIssuer(t, "")+"&password-file="+file)
	_, err := d.connect(t)
	require.ErrorContains(t, err, `token-url answered 401 "invalid_client"`)
	assert.NotContains(t, err.Error(), "hunter2")
	require.NoError(t, os.WriteFile(file, []byte("right"), 0o600))
	d.expect(t, "OAUTHBEARER n,,\x01auth=Bearer token1\x01\x01")
}

func TestALoginToMSKIsSignedWithTheNamedKeys(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "AKID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	t.Setenv("AWS_SESSION_TOKEN", "session")
	t.Setenv("AWS_REGION", "eu-west-1")
	login, err := startDoorman(t, "sasl=aws_msk_iam&credentials=environment&region=eu").connect(t)
	require.NoError(t, err)
	assert.Regexp(t, `^AWS_MSK_IAM .*"AKID/\d{8}/eu-west-1/kafka-cluster/aws4_request"`, login)
	assert.Contains(t, login, `"x-amz-security-token":"session"`)
	assert.NotContains(t, login, "hunter2")
}

func TestNoLoginThatCanBeReplayedGoesInTheClear(t *testing.T) {
	const client = "sasl=oauthbearer&password-env=P&user=me&tls=true&token-url="
	for parameters, exposed := range map[string]bool{
		"sasl=oauthbearer&password-env=P":            true,
		"sasl=aws_msk_iam&credentials=role":          true,
		"sasl=aws_msk_iam&credentials=role&tls=true": false,
		client + "http://issuer.example/token":       true,
		client + "https://issuer.example/token":      false,
	} {
		topic, err := kafka.ParseURL("kafka://broker.example:9092/t?"+parameters, pipeline.Formats())
		require.NoError(t, err)
		assert.Equal(t, exposed, topic.CheckCleartext(nil) != nil, parameters)
	}
}
