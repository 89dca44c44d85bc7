package aws

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/objects"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
)

var eventKeys = row.NewKeys("timestamp", "message")

// flowLogWords tells flow logs in an unknown layout from the many other logs that have a message.
var flowLogWords = regexp.MustCompile(`\b(eni-|tgw-|ACCEPT\b|REJECT\b)|(\d+\.){3}\d+ (\d+\.){3}\d+`)

// event is a CloudWatch log event, whose message is a line of a flow log.
type event struct {
	timestamp, message row.Column
	lines              *table.Parser
}

// Map implements table.Mapper.
func (e event) Map(out *format.Batch) {
	r := &out.Row
	logged := r.Time(e.timestamp)
	if r.Failed() { // as when a spreadsheet has rounded it; the message has its own start
		logged = 0
		r.Forgive()
	}
	message := bytes.TrimSpace(r.Cell(e.message))
	if len(message) == 0 {
		r.Fail(e.message, "a flow log record")
	}
	if r.Failed() || bytes.HasPrefix(message, []byte("CWL CONTROL MESSAGE")) {
		return
	}
	out.Inner = append(out.Inner[:0], message...)
	out.EnvelopeTime = logged
	e.lines.ParseRecord(out.Inner, out)
	out.EnvelopeTime = 0
	r.Forgive() // a fault in the message has been reported under its own field
}

// CloudWatch is the format of log events as JSON: subscription envelopes, and what the CLI and Logs Insights export.
type CloudWatch struct {
	parser format.Parser
	advice string
}

// NewCloudWatch returns the format of events whose messages are lines of the given text.
func NewCloudWatch(text *table.Format) CloudWatch {
	events := event{timestamp: eventKeys.Column("timestamp"), message: eventKeys.Column("message"), lines: text.Records(table.Spaces)}
	shape := &objects.Shape{Lists: []string{"logEvents", "events"}, Mute: `"CONTROL_MESSAGE"`, Keys: eventKeys, Map: events.Map}
	return CloudWatch{parser: shape.Parser(), advice: text.Advice}
}

// Name implements format.Format.
func (CloudWatch) Name() string { return "aws-cloudwatch" }

// Recognise implements format.Format.
func (c CloudWatch) Recognise(head []byte, scratch *format.Batch) (format.Reading, error) {
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	if !objects.Starts(head) || !has(`message"`) && !has(`"logEvents"`) && !has(`"events"`) {
		return format.Reading{}, format.ErrUnknown
	}
	if fault, ok := scratch.Try(c.parser, head); !ok && fault != "" {
		if !flowLogWords.Match(head) {
			return format.Reading{}, format.ErrUnknown
		}
		return format.Reading{}, fmt.Errorf("%w: CloudWatch events: %s (%s)", format.ErrUnknown, c.advice, fault)
	}
	return format.Reading{Parser: c.parser}, nil
}
