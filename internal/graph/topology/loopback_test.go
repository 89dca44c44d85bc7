package topology

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoopbackHostsInAnySpelling(t *testing.T) {
	for _, host := range []string{"localhost", "LocalHost", "127.0.0.1", "127.8.0.2", "::1", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1"} {
		assert.True(t, IsLoopbackHost(host), host)
	}
	for _, host := range []string{"", "10.0.0.1", "127.shard.example.com", "localhost.example.com", "fd00::1"} {
		assert.False(t, IsLoopbackHost(host), host)
	}
}
