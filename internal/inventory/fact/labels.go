package fact

import (
	"regexp"
	"strings"
)

// The keys of the labels that are put on a pod for where it runs, or for that pod, revision, run or rollout alone.
var (
	placementKey = regexp.MustCompile(`^((topology|failure-domain|node|node-role)\.[^/]+/.*` +
		`|(beta\.)?kubernetes\.io/(hostname|arch|os|instance-type)` +
		`|eks\.amazonaws\.com/(fargate-profile|nodegroup)|karpenter\.sh/.*|istio-locality)$`)
	instanceKey = regexp.MustCompile(`([-_./](hash|uid|index|ordinal|generation|attempt|instance-id)|UID|Generation` +
		`|(pod|job|node|run|exec|execution|rollout|batch)[-_]?([nN]ame|[iI][dD]))$`)
	controllerKey = regexp.MustCompile(`^(batch\.kubernetes\.io/.*|(rollouts|lifecycle\.apps)\.kruise\.io/.*|checksum/.*` +
		`|istio\.io/rev|linkerd\.io/proxy-job|jobset\.sigs\.k8s\.io/job-key|tekton\.dev/(task|pipeline)Run` +
		`|workflows\.argoproj\.io/(workflow|completed)|spark-app-selector|try_number|map_index` +
		`|cnpg\.io/instance(Name|Role)|spilo-role)$`)
)

var (
	uuid   = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	serial = regexp.MustCompile(`^-[0-9]+$`)
)

// IsPassingLabel reports whether the next pod of a workload, named NAMESPACE/NAME, may lack a label that this one has.
func IsPassingLabel(workload, key, value string) bool {
	if placementKey.MatchString(key) || instanceKey.MatchString(key) || controllerKey.MatchString(key) {
		return true
	}
	// Controllers name a replica, a run or a rollout after the workload, with a number.
	_, name, _ := strings.Cut(workload, "/")
	rest, namedAfter := strings.CutPrefix(value, name)
	return namedAfter && serial.MatchString(rest) || uuid.MatchString(value)
}
