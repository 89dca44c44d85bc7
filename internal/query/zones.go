package query

import (
	"regexp"

	"github.com/svcmap/svcmap/internal/graph/topology"
)

// AWS has two spellings of a zone. An id is the same in all accounts, and a name need not be.
var (
	awsZoneID   = regexp.MustCompile(`^[a-z]{3,5}[0-9]-az[0-9]+$`)
	awsZoneName = regexp.MustCompile(`^[a-z]{2}(-[a-z]+)+-[0-9][a-z]$`)
)

// incomparableZones holds for an id and a name, which may be the same zone or not.
func incomparableZones(a, b string) bool {
	return awsZoneID.MatchString(a) && awsZoneName.MatchString(b) || awsZoneID.MatchString(b) && awsZoneName.MatchString(a)
}

// mayCrossAccounts holds for a link between two networks whose zones go by AWS's names.
func mayCrossAccounts(link *topology.Link) bool {
	callerZone, callerNetwork := link.Caller.Place()
	calleeZone, calleeNetwork := link.Callee.Place()
	return callerNetwork != calleeNetwork && callerNetwork != "" && calleeNetwork != "" &&
		awsZoneName.MatchString(callerZone) && awsZoneName.MatchString(calleeZone)
}

const acrossAccountsNote = "Some hops join two networks, and their zones were compared by name. If those networks are " +
	"in different AWS accounts, one name may mean two zones; give zone ids in the inventory."
