package e2e_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

func TestACallFromAPodThatHasJustTakenAnAddressIsThatPods(t *testing.T) {
	t.Parallel()
	const pods = "/api/v1/namespaces/default/pods"
	k := testenv.StartKubernetes(t)
	runPod := func(name string, start time.Time) {
		k.Must(http.MethodPost, pods, "metadata: {name: "+name+"}\nspec: {containers: [{name: c, image: i}]}")
		k.Must(http.MethodPatch, pods+"/"+name+"/status", fmt.Sprintf(
			`{"status": {"phase": "Running", "podIP": "10.1.0.1", "startTime": %q}}`, start.UTC().Format(time.RFC3339)))
	}
	runPod("old", time.Now().Add(-time.Hour))
	server := harness.Serve(t, "--kubernetes", k.Kubeconfig+",context=test")
	awaitText(t, server, "/v1/services/default%2Fold", "old")

	k.Must(http.MethodDelete, pods+"/old", "")
	runPod("new", time.Now())
	call := callAt(time.Now().Unix(), "10.1.0.1", "10.2.0.1", 5432, "-")
	server.OK(http.MethodPost, "/v1/ingest", []byte(callsHeader+call))
	assert.Equal(t, []string{"default/new 10.2.0.1"}, pairsAndVias(server.Map()))
}
