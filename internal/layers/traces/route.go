package traces

import (
	"bytes"
	"strings"

	"github.com/zeebo/xxh3"
)

// routeOfURL returns the calls.Mention.Route of the first word in a path that a gateway may go by. It is zero where
// that looks like an id, and for the probes that servers often leave out of their traces.
func routeOfURL(url []byte) uint8 {
	_, path, _ := bytes.Cut(url, []byte("//"))
	path = path[segmentEnd(path):]
	for len(path) > 0 && path[0] == '/' {
		end := 1 + segmentEnd(path[1:])
		segment := path[1:end]
		switch {
		case string(segment) == "api" || isVersion(segment):
			path = path[end:]
		case isWord(segment) && !isProbe(segment):
			return routeOfHash(xxh3.Hash(segment))
		default:
			return 0
		}
	}
	return 0
}

func routeOfRPC(service string) uint8 {
	if service == "" || strings.HasPrefix(service, "grpc.") { // health checks and reflection
		return 0
	}
	return routeOfHash(xxh3.HashString(service))
}

// routeOfHash is stored, so it must never change.
func routeOfHash(hash uint64) uint8 { return uint8(1 + hash%255) }

func segmentEnd(text []byte) int {
	for i, char := range text {
		if char == '/' || char == '?' || char == '#' {
			return i
		}
	}
	return len(text)
}

func isVersion(segment []byte) bool {
	return len(segment) > 1 && segment[0] == 'v' && '0' <= segment[1] && segment[1] <= '9'
}

func isWord(segment []byte) bool {
	for _, char := range segment {
		letter := 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z'
		if !letter && char != '-' && char != '_' {
			return false
		}
	}
	return len(segment) > 0
}

func isProbe(segment []byte) bool {
	switch string(segment) {
	case "health", "healthz", "healthcheck", "ready", "readyz", "live", "livez", "ping", "status", "metrics", "actuator":
		return true
	}
	return false
}
