package native

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
	"github.com/svcmap/svcmap/messages"
)

func storedName(name, environment string) string {
	return calls.Mention{Name: strings.TrimSpace(name), Environment: strings.ToLower(environment)}.String()
}

func (w *wireFlow) name(name, environment protowire.Number) []byte {
	if len(w.texts[environment]) == 0 || len(w.texts[name]) == 0 {
		return w.texts[name]
	}
	return []byte(storedName(string(w.texts[name]), string(w.texts[environment])))
}

func (w *wireFlow) roles(record *flow.Record) (roles flow.Roles) {
	if w.numbers[fieldByProcess] == 0 || record.Opener == flow.Unknown {
		return roles
	}
	roles.Kinds[flow.Src] = w.kind(fieldSrcKind, "src_kind")
	roles.Kinds[flow.Dst] = w.kind(fieldDstKind, "dst_kind")
	roles.Caller = record.Opener
	roles.Housed = record.SeenAt == record.Opener
	roles.Port = record.DstPort
	if record.Opener == flow.Dst {
		roles.Port = record.SrcPort
	}
	return roles
}

func (w *wireFlow) kind(field protowire.Number, name string) uint8 {
	if len(w.texts[field]) == 0 {
		return 0
	}
	kinds := topology.DeclarableKinds()
	i := slices.IndexFunc(kinds, func(kind topology.Kind) bool { return kind.String() == string(w.texts[field]) })
	if i >= 0 {
		return uint8(kinds[i]) + 1
	}
	if w.fault == nil {
		w.fault = fmt.Errorf("%s is %s: want one of %v", name, row.Quote(w.texts[field]), kinds)
	}
	return 0
}

func (w *wireFlow) decodeStatus(out *format.Batch) error {
	var sent messages.AgentStatus
	if err := proto.Unmarshal(w.texts[fieldStatus], &sent); err != nil {
		return fmt.Errorf("status is no AgentStatus message: %w", err)
	}
	status := &flow.AgentStatus{Name: storedName(string(w.texts[fieldObserver]), ""), Interval: sent.Interval}
	if status.Name == "" {
		return errors.New("a status needs an observer")
	}
	bind := func(relation calls.Relation, name calls.Mention, service string) {
		status.Bindings = append(status.Bindings, calls.Binding{Relation: relation, Name: name.String(), Service: service}.String())
	}
	for _, process := range sent.Processes {
		service := storedName(process.Name, process.Environment)
		if !process.Elsewhere {
			bind(calls.Houses, calls.Mention{Name: status.Name}, service)
		}
		address, listens := netip.AddrFromSlice(process.Address)
		switch port := uint16(process.Port); {
		case address.IsLoopback():
			bind(calls.Listens, calls.Mention{Way: calls.Loopback, Port: port, Part: status.Name, Caller: process.Caller}, service)
		case listens:
			bind(calls.Listens, calls.Mention{Name: address.Unmap().String(), Way: calls.Host, Port: port}, service)
		}
	}
	for _, answer := range sent.Answers {
		if address, valid := netip.AddrFromSlice(answer.Address); valid {
			bind(calls.Resolves, calls.Mention{Name: strings.ToLower(answer.Name)}, address.Unmap().String())
		}
	}
	out.Status(status, row.Seconds(min(w.numbers[fieldTime], math.MaxInt64)))
	return nil
}
