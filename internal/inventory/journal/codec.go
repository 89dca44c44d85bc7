package journal

import (
	"errors"
	"net/netip"
	"unique"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/messages"
)

func encode(facts []fact.Fact, complete bool) ([]byte, error) {
	m := &messages.InventoryChange{Complete: complete}
	numbers := map[unique.Handle[fact.Statement]]uint32{}
	for _, f := range facts {
		if _, found := numbers[f.What]; !found {
			s := f.What.Value()
			numbers[f.What] = uint32(len(m.Statements))
			m.Statements = append(m.Statements, &messages.InventoryStatement{
				Source: s.Source, Service: s.Service, Role: uint32(s.Role), Port: uint32(s.Port),
				Zone: s.Zone, Network: s.Network, Name: s.Name, Value: s.Value,
			})
		}
		if f.Open() {
			f.Until = 0
		}
		m.Statement = append(m.Statement, numbers[f.What])
		m.Address = append(m.Address, f.Address.AsSlice())
		m.From = append(m.From, f.From)
		m.Until = append(m.Until, f.Until)
		m.Guessed = append(m.Guessed, f.Guessed)
	}
	return proto.Marshal(m)
}

var errDamaged = errors.New("its columns do not fit together")

func decode(value []byte) (facts []fact.Fact, complete bool, err error) {
	m := &messages.InventoryChange{}
	if err := proto.Unmarshal(value, m); err != nil {
		return nil, false, err
	}
	statements := make([]unique.Handle[fact.Statement], len(m.Statements))
	for i, s := range m.Statements {
		statements[i] = unique.Make(fact.Statement{
			Source: s.Source, Service: s.Service, Role: fact.Role(s.Role), Port: uint16(s.Port),
			Zone: s.Zone, Network: s.Network, Name: s.Name, Value: s.Value,
		})
	}
	if min(len(m.Address), len(m.From), len(m.Until), len(m.Guessed)) < len(m.Statement) {
		return nil, false, errDamaged
	}
	facts = make([]fact.Fact, len(m.Statement))
	for i, number := range m.Statement {
		address, valid := netip.AddrFromSlice(m.Address[i])
		if int(number) >= len(statements) || valid != statements[number].Value().Role.Holds() {
			return nil, false, errDamaged
		}
		facts[i] = fact.Fact{What: statements[number], Address: address, From: m.From[i], Until: m.Until[i], Guessed: m.Guessed[i]}
		if m.Until[i] == 0 {
			facts[i].Until = fact.Forever
		}
	}
	return facts, m.Complete, nil
}
