package servicemap

import "time"

// Agents lists those that have reported in the last week.
type Agents struct {
	Agents []Agent `json:"agents"`
	Status
}

// Extend adds the next page.
func (a *Agents) Extend(next *Agents) {
	a.Agents = append(a.Agents, next.Agents...)
	a.Status = next.Status
}

// Agent is that of one machine.
type Agent struct {
	Name      string    `json:"name"`
	State     string    `json:"state" enum:"reporting,silent,stopped"`
	LastHeard time.Time `json:"last_heard"`
	// Services are those that it has seen on its machine, in the range or within some hours of it.
	Services []string `json:"services"`
}

// The states of an Agent.
const (
	AgentReporting = "reporting"
	AgentSilent    = "silent"
	AgentStopped   = "stopped"
)
