package flow

// Reason says why a record was skipped. It is a key of "skipped" in the JSON output.
type Reason string

// The reasons for skipping a record.
const (
	Malformed Reason = "malformed"
	// NoData is an interface's report that it was idle.
	NoData Reason = "no_data"
	// Lost is the provider's report that it dropped records.
	Lost Reason = "lost_by_provider"
	// Duplicate is a record whose traffic another record of the same source holds.
	Duplicate Reason = "duplicate"
	// NotTraffic is a record that is not about two IP addresses, such as a status report or ARP.
	NotTraffic Reason = "not_traffic"
	// LateClose is a FIN or a reset that was dropped after its connection had ended. It is no attempt to connect.
	LateClose Reason = "late_close"
	// StrayFile is a file in a folder that is in no known format.
	StrayFile Reason = "stray_file"
	// NoTime, TooOld and Future are judged by the source, not by readers.
	NoTime Reason = "no_time"
	TooOld Reason = "too_old"
	Future Reason = "future"
)

// Skip describes one record that was read and not accepted.
type Skip struct {
	Reason Reason
	// Input and Line say where it stands. Line counts from 1: lines in text, and otherwise rows or records.
	Input string
	Line  int64
	// Detail names the fault in a malformed record.
	Detail string
	// Start is the record's time in Unix seconds, if it has one.
	Start int64
	// Agent is set if the record is an agent's report of itself.
	Agent *AgentStatus
}

// AgentStatus says that an agent runs, and what it has learned of names.
type AgentStatus struct {
	Name string
	// Interval is the seconds until its next report, or zero if it is stopping.
	Interval uint32
	// Bindings are in their stored form.
	Bindings []string
}

// Sink takes what a reader decodes. One goroutine uses it at a time.
type Sink interface {
	// Accept must not keep the slice.
	Accept(records []Record)
	Skip(skip Skip)
}

// Chunk is a part of an input that can be decoded on any goroutine, in any order.
type Chunk interface {
	// Decode gives each record of the chunk to the sink, and frees the chunk. Call it at most once.
	Decode(sink Sink) error
}
