package fact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/inventory/fact"
)

func TestPassingLabels(t *testing.T) {
	for labels, passing := range map[string]bool{
		`topology.kubernetes.io/zone=a topology.kubernetes.io/region=eu topology.k8s.aws/zone-id=euw1-az1
		failure-domain.beta.kubernetes.io/zone=a kubernetes.io/hostname=n1 node.kubernetes.io/instance-type=m5
		pod-template-hash=5f rollouts-pod-template-hash=5f controller-revision-hash=5f pod-template-generation=3
		statefulset.kubernetes.io/pod-name=x apps.kubernetes.io/pod-index=0 job-name=x controller-uid=x
		batch.kubernetes.io/job-completion-index=1 serving.knative.dev/configurationGeneration=2 istio.io/rev=1-22
		serving.knative.dev/revisionUID=x skaffold.dev/run-id=x run_id=x spark-exec-id=4 spilo-role=master
		deployment=db-12 release=0b5e1c52-7d4f-4a0e-9d0a-3f1f6f2f8a11`: true,
		`app=db app.kubernetes.io/name=db app.kubernetes.io/instance=db-main k8s-app=db zone=a shard=1 druid=x
		deploymentconfig=db tier=1 app.kubernetes.io/component=node topology=ring`: false,
	} {
		for label := range strings.FieldsSeq(labels) {
			key, value, _ := strings.Cut(label, "=")
			assert.Equal(t, passing, fact.IsPassingLabel("shop/db", key, value), label)
		}
	}
}
