package cleartext_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/base/cleartext"
)

func TestSecretsGoWithoutTLSOnlyToLoopbackAndAllowedHosts(t *testing.T) {
	allowed := cleartext.Allowed{"Mesh.example", "2001:db8::1", "192.0.2.1:80"}
	for _, target := range []string{
		"https://map.example", "http://localhost:1", "http://127.9.9.9", "http://[::1]:1", "http://[::ffff:127.0.0.1]",
		"http://mesh.example.:7070", "http://[2001:db8::1]:1", "http://192.0.2.1:81", "unix:///run/consul",
	} {
		assert.NoError(t, allowed.CheckURL("--server", target, "hunter2"), target)
	}
	for _, target := range []string{
		"http://map.example", "HTTP://map.example", " http://192.0.2.2:1", "http://localhost.example",
		"http://127.0.0.1.example", "http://localhost@map.example", "http://a.mesh.example", "http://0.0.0.0",
	} {
		assert.ErrorContains(t, allowed.CheckURL("--server", target, "hunter2"), "in the clear", target)
	}
	assert.NoError(t, allowed.CheckURL("--server", "http://map.example", ""))
	assert.EqualError(t, allowed.CheckURL("--scrape", "http://me:hunter2@web:1/metrics", ""),
		"the password in --scrape would cross the network in the clear: "+
			"use https://, or allow that with --allow-cleartext web")
}
