package calls_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/graph/calls"
)

func TestAFailureIsKnownByItsTypeOrItsMessage(t *testing.T) {
	for text, want := range map[string]calls.Measure{
		"connect ECONNREFUSED 10.0.0.1:5432": calls.Refused,
		"java.net.ConnectException":          calls.Refused,
		"*net.OpError":                       calls.Refused,
		"Connection terminated unexpectedly": calls.Refused,
		"dial tcp: i/o timeout":              calls.TimedOut,
		"DEADLINE_EXCEEDED":                  calls.TimedOut,
		"ETIMEDOUT":                          calls.TimedOut,
		"500":                                calls.Errors,
		"FileNotFoundException":              calls.Errors,
		"the pipeline is full":               calls.Errors,
	} {
		kind, known := calls.FailureNamed([]byte(text))
		assert.Equal(t, want, kind, text)
		assert.Equal(t, want != calls.Errors, known, text)
	}
}
