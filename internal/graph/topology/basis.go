package topology

// Basis says how the direction of a row or link was decided. The values are stored.
type Basis uint8

// The bases, from the strongest down. Rows with ByLowerPort or ByFirstSender are presumptions, open to a decision.
const (
	ByRecord Basis = iota
	ByDeclaredPort
	ByRepeatedPort
	ByLowerPort
	// ByFirstSender is for traffic with equal ports or none.
	ByFirstSender
	// ByGuess means that both ends began to send in the same second.
	ByGuess
	// Blocked marks attempts that were denied, and TimedOut those of them that are known to have got no answer.
	Blocked
	TimedOut
)

var basisNames = [...]string{
	"record", "declared_port", "repeated_port", "lower_port", "first_sender", "guess", "blocked", "timed_out",
}

// Failed reports whether the basis is that of attempts which made no connection.
func (b Basis) Failed() bool { return b >= Blocked }

func (b Basis) String() string { return basisNames[b] }

// Vantage says where traffic was logged. Each vantage sees the same traffic, so they are never added. It is stored.
type Vantage uint8

// The vantages.
const (
	// AtEnds is the interfaces of the caller and the callee.
	AtEnds Vantage = iota
	// AtRelay is an interface of unknown sort that logged its own address in place of an end's.
	AtRelay
	// AtGateway is an intermediary that did so.
	AtGateway
	// AtTransit is a router between the ends.
	AtTransit
	// AtRouter is one of several routers that may lie on one path. Its Ends hold what each end sent, so they are added.
	AtRouter
	vantages
)
