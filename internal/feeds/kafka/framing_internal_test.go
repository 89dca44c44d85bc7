package kafka

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyConfluentsFramingIsTakenOff(t *testing.T) {
	const head = "\x00\x00\x00\x01\x07"
	for message, want := range map[string]string{
		head + `{"a":1}`:           `{"a":1}`,
		head + "\x00\x0a\x01x":     "\x0a\x01x",
		head + "\x04\x02\x00\x0ax": "\x0ax",
		head + "\x30avro":          head + "\x30avro",
		head + "\x02":              head + "\x02",
		"\x00\x00\x00\x03\x0a{x":   "\x00\x00\x00\x03\x0a{x",
		"2 123 eni-1":              "2 123 eni-1",
	} {
		assert.Equal(t, want, string(unframed([]byte(message))), "%q", message)
	}
}

func FuzzUnframed(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x07\x04\x02\x00\x0ax"))
	f.Fuzz(func(t *testing.T, message []byte) {
		payload := unframed(message)
		assert.True(t, bytes.HasSuffix(message, payload))
		assert.Equal(t, len(message) == 0, len(payload) == 0)
	})
}
