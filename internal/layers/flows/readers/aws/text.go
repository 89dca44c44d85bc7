package aws

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/readers/table"
)

const (
	defaultFields = `version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end
		action log-status`
	defaultTransitFields = `version resource-type account-id tgw-id tgw-attachment-id tgw-src-vpc-account-id
		tgw-dst-vpc-account-id tgw-src-vpc-id tgw-dst-vpc-id tgw-src-subnet-id tgw-dst-subnet-id tgw-src-eni tgw-dst-eni
		tgw-src-az-id tgw-dst-az-id tgw-pair-attachment-id srcaddr dstaddr srcport dstport protocol packets bytes start end
		log-status type packets-lost-no-route packets-lost-blackhole packets-lost-mtu-exceeded packets-lost-ttl-expired
		tcp-flags region flow-direction pkt-src-aws-service pkt-dst-aws-service`
)

var defaultLayouts = sync.OnceValue(func() []*table.Layout {
	return slices.Concat(
		layouts(presumedSchema, strings.Fields(defaultFields)),
		layouts(presumedSchema, strings.Fields(defaultTransitFields)),
	)
})

// layouts returns the fields as they are logged, and behind a time stamp as CloudWatch exports them to S3.
func layouts(schema table.Schema, fields []string) []*table.Layout {
	bind := schema.Bind
	return []*table.Layout{bind(fields), bind(slices.Concat([]string{"timestamp"}, fields))}
}

// Text returns the format of flow logs as lines, whether separated by spaces or exported as CSV.
// Lines with no header have the given fields, or else a default layout.
func Text(fields []string) (*table.Format, error) {
	text := &table.Format{Title: "aws-vpc", Headerless: defaultLayouts()}
	text.Advice = "records with no header are not in a default AWS layout; pass the flow log's format with --fields"
	if len(fields) > 0 {
		text.Headerless = layouts(schema, fields)
		text.Advice = "the records do not match --fields"
	}
	if slices.Contains(text.Headerless, nil) {
		return nil, errors.New("--fields must name srcaddr and dstaddr, or their pkt- forms, among fewer than 250 fields")
	}
	lines := text.Records(table.Spaces)
	text.Schema = func(l *table.Layout) table.Mapper {
		if fields := schema(l); fields != nil {
			return fields
		}
		events := event{timestamp: l.Find("timestamp"), message: l.Find("message"), lines: lines}
		if events.timestamp != 0 && events.message != 0 {
			return events
		}
		return nil
	}
	return text, nil
}
