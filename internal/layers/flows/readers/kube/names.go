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
		owner = ownerOf(pod)
	case string(ownerKind) == "ReplicaSet" || string(ownerKind) == "Job":
		owner = withoutRevision(owner)
	}
	return out.Qualified(namespace, owner)
}

// Node names a node, whose address its host-network pods and proxies share.
func Node(out *format.Batch, name []byte) []byte { return out.Qualified([]byte("node"), name) }

// ownerOf removes what controllers add to make the name of a pod: an ordinal, or five random characters after any revision.
func ownerOf(pod []byte) []byte {
	const randomSize, maxOrdinalSize = 5, 4
	switch owner, suffix := lastPart(pod); {
	case len(suffix) == randomSize && all(suffix, generated):
		return withoutRevision(owner)
	case len(suffix) > 0 && len(suffix) <= maxOrdinalSize && all(suffix, digit):
		return owner
	}
	return pod
}

// withoutRevision removes the hash of a Deployment's ReplicaSet, or the time of a CronJob's Job.
func withoutRevision(name []byte) []byte {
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
)

var sorts = func() (table [256]uint8) {
	for sort, chars := range map[uint8]string{digit: "0123456789", generated: "bcdfghjklmnpqrstvwxz2456789", hashed: "456789bcdf"} {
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
