package topology

import "github.com/svcmap/svcmap/messages"

// Decisions is those that one window needs.
type Decisions struct{ *messages.Verdict }

// Candidates lists every node that this or an earlier decision may have put in the place of an address.
func (d *Decisions) Candidates(address Endpoint) []string {
	return holdersOf(d.GetHolders(), address).GetCandidates()
}

// Bytes is about what the decisions hold in memory.
func (d *Decisions) Bytes() int { return 8 * len(d.GetTurns()) }
