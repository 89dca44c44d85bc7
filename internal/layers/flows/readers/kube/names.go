// Package kube names Kubernetes workloads from what flow records say of their pods.
package kube

import (
	"bytes"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
)

// Workload returns "namespace/name" for a pod, of which the owner may be unknown. With neither, it returns nil.
func Workload(out *format.Batch, namespace, owner, ownerKind, pod []byte) []byte {
	switch {
	case owner == nil || string(ownerKind) == "Pod" || string(ownerKind) == "Node": // a bare or static pod
		owner = OwnerOf(pod)
	case ownerKind == nil || string(ownerKind) == "ReplicaSet" || string(ownerKind) == "Job":
		owner = WithoutRevision(owner)
	}
	return out.Qualified(namespace, owner)
}

// Node names a node, whose address its host-network pods and proxies share.
func Node(out *format.Batch, name []byte) []byte { return out.Qualified([]byte("node"), name) }

// Kubernetes makes a pod's name of its controller's, cut to MaxStem bytes, and random characters.
const (
	MaxStem    = 58
	randomSize = 5
)

// OwnerOf removes what controllers add to make the name of a pod: an ordinal, or what WithoutRandom does.
func OwnerOf(pod []byte) []byte {
	const maxOrdinalSize = 4
	if owner, suffix := lastPart(pod); len(suffix) > 0 && len(suffix) <= maxOrdinalSize && all(suffix, digit) {
		return owner
	}
	return WithoutRandom(pod)
}

// WithoutRandom removes the random end of a pod's name, and any revision or part of one before it.
func WithoutRandom(pod []byte) []byte {
	owner, suffix := lastPart(pod)
	switch {
	case len(suffix) == randomSize && random(suffix):
		return WithoutRevision(owner)
	case len(pod) != MaxStem+randomSize || !random(pod[MaxStem:]):
		return pod
	case len(suffix) > randomSize && (all(suffix[:len(suffix)-randomSize], hashed) || all(suffix[:len(suffix)-randomSize], digit)):
		return owner
	}
	return pod[:MaxStem]
}

// random allows the digits that Kubernetes leaves out, since other controllers use them. A mere number may mean something.
func random(text []byte) bool {
	return all(text, generated) || all(text, unpronounceable) && !all(text, digit)
}

// WithoutRevision removes the hash of a Deployment's ReplicaSet, or the time of a CronJob's Job.
func WithoutRevision(name []byte) []byte {
	owner, suffix := lastPart(name)
	if len(suffix) >= 6 && len(suffix) <= 10 && (all(suffix, hashed) || len(suffix) >= 8 && all(suffix, digit)) {
		return owner
	}
	return name
}

func lastPart(name []byte) (before, last []byte) {
	if at := bytes.LastIndexByte(name, '-'); at > 0 {
		return name[:at], name[at+1:]
	}
	return name, nil
}

// The sorts of character in suffixes.
const (
	digit = 1 << iota
	// generated characters make up random suffixes. They spell no words.
	generated
	// hashed characters are the generated ones that stand for the ten digits of a hash.
	hashed
	unpronounceable
)

var sorts = func() (table [256]uint8) {
	for sort, chars := range map[uint8]string{
		digit: "0123456789", generated: "bcdfghjklmnpqrstvwxz2456789", hashed: "456789bcdf",
		unpronounceable: "bcdfghjklmnpqrstvwxz0123456789",
	} {
		for _, char := range []byte(chars) {
			table[char] |= sort
		}
	}
	return table
}()

func all(text []byte, sort uint8) bool {
	for _, char := range text {
		sort &= sorts[char]
	}
	return sort != 0
}
