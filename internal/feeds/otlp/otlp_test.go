package otlp_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	rpc "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/test/harness"
)

// obeying does what the body says.
func obeying() *otlp.Receiver {
	return otlp.NewReceiver(otlp.Signal{Route: otlp.Traces, Export: func(_ context.Context, request otlp.Request) (otlp.Partial, error) {
		for word, err := range map[string]error{"bad": errors.New("bad \xff"), "busy": otlp.ErrBusy, "down": otlp.ErrUnavailable} {
			if bytes.Contains(request.Body, []byte(word)) {
				return otlp.Partial{}, err
			}
		}
		if bytes.Contains(request.Body, []byte("part")) {
			return otlp.Partial{Rejected: 2, Reason: "why"}, nil
		}
		return otlp.Partial{}, nil
	}})
}

func post(contentType, encoding string, body []byte) *httptest.ResponseRecorder {
	mux := http.NewServeMux()
	answer := httptest.NewRecorder()
	obeying().Register(mux)
	request := httptest.NewRequest(http.MethodPost, otlp.Traces.Path, bytes.NewReader(body))
	request.Header = http.Header{"Content-Type": {contentType}, "Content-Encoding": {encoding}}
	mux.ServeHTTP(answer, request)
	return answer
}

func TestHTTPAnswersInTheRequestsType(t *testing.T) {
	for contentType, unmarshal := range map[string]func([]byte, proto.Message) error{"application/x-protobuf": proto.Unmarshal, "application/json": protojson.Unmarshal} {
		for body, rejected := range map[string]int64{"": 0, "part": 2} {
			answer := post(contentType+"; charset=utf-8", "gzip", harness.Gzip(t, []byte(body)))
			response := &collector.ExportTraceServiceResponse{}
			require.Equal(t, http.StatusOK, answer.Code)
			assert.Equal(t, contentType, answer.Header().Get("Content-Type"))
			require.NoError(t, unmarshal(answer.Body.Bytes(), response))
			assert.Equal(t, rejected > 0, response.PartialSuccess != nil)
			assert.Equal(t, rejected, response.GetPartialSuccess().GetRejectedSpans())
		}
		for body, want := range map[string]int{"bad": 400, "busy": 429, "down": 503} {
			answer := post(contentType, "", []byte(body))
			failure := &rpc.Status{}
			assert.Equal(t, want, answer.Code)
			assert.Equal(t, want != 400, answer.Header().Get("Retry-After") != "")
			require.NoError(t, unmarshal(answer.Body.Bytes(), failure))
			assert.NotEmpty(t, failure.Message)
		}
	}
}

func TestHTTPRefusesWhatItCannotRead(t *testing.T) {
	assert.Equal(t, http.StatusUnsupportedMediaType, post("text/plain", "", nil).Code)
	assert.Equal(t, http.StatusUnsupportedMediaType, post("application/json", "br", nil).Code)
	assert.Equal(t, http.StatusBadRequest, post("application/json", "gzip", []byte("this is not gzip")).Code)
	assert.Equal(t, http.StatusRequestEntityTooLarge, post("application/json", "gzip", harness.Gzip(t, make([]byte, otlp.MaxBody+1))).Code)
}

func TestGRPC(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := obeying().GRPC(nil, func(string) error { return nil })
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	connection, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	client := collector.NewTraceServiceClient(connection)

	_, err = client.Export(t.Context(), &collector.ExportTraceServiceRequest{})
	require.NoError(t, err)
	for word, want := range map[string]codes.Code{"part": codes.OK, "bad": codes.InvalidArgument, "busy": codes.Unavailable, "down": codes.Unavailable} {
		request := &collector.ExportTraceServiceRequest{ResourceSpans: []*trace.ResourceSpans{{SchemaUrl: word}}}
		response, err := client.Export(t.Context(), request, grpc.UseCompressor("gzip"))
		assert.Equal(t, want, status.Code(err), word)
		assert.Equal(t, want == codes.Unavailable, len(status.Convert(err).Details()) == 1, "a delay before the next try")
		assert.Equal(t, want == codes.OK, response.GetPartialSuccess().GetRejectedSpans() == 2)
	}
}
