package kube

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

// A member that watches a cluster, while another holds its lease, is never asked for the facts.
func TestPodsThatHaveGoneAreForgottenThoughNobodyAsks(t *testing.T) {
	c := NewCluster("kubernetes", "")
	c.Put(PodKind, &Object{Metadata: Metadata{Namespace: "shop", Name: "web", Labels: map[string]string{"owner": "front"}}}, 1)
	for run := range int64(2000) {
		name := fmt.Sprint("report-", run)
		job := &Object{Metadata: Metadata{Namespace: "shop", Name: name, Labels: map[string]string{"job-name": name}}}
		c.Put(PodKind, job, 60*run)
		c.Delete(PodKind, job, 60*run+30)
	}
	assert.Less(t, len(c.profiles), 200)
	assert.Contains(t, c.Facts(), c.about("shop/web", fact.Statement{Role: fact.Property, Name: "owner", Value: "front"}))
}
