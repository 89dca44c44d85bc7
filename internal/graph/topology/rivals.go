package topology

import "slices"

// Rivals gives, for a node, the others that have had an address of it, and itself if one has changed its zone. The two
// ends of a connection may then be stored under one name each. Sums keep no addresses, so that cannot be undone.
type Rivals map[string][]string

// Add makes two nodes rivals.
func (r Rivals) Add(a, b string) {
	r[a] = WithValue(r[a], b)
	r[b] = WithValue(r[b], a)
}

// Touch reports whether a link's traffic may be stored again under other names. That of the internet is left out,
// or one public row would cast doubt on all of it.
func (r Rivals) Touch(link *Link) bool {
	key := sameTraffic(link).zoneless()
	return link.Caller.Kind() != Internet && r[string(key.caller)] != nil ||
		(link.Callee.Kind() != Internet || link.Via != "") && r[string(key.next)] != nil
}

// Doubled returns a test for the links that count at one end, while the other end may count again under a rival.
// The flows must hold all the links of their callers, and of those callers' rivals.
func (r Rivals) Doubled(flows []Flow) func(*Link) bool {
	byNodes := map[trafficKey][]tally{}
	for tallies := range talliesByNodes(flows) {
		byNodes[tallies[0].key(flows).zoneless()] = slices.Clone(tallies)
	}
	doubled := map[trafficKey]bool{}
	for key, tallies := range byNodes {
		for _, other := range r.otherKeys(key, &flows[tallies[0].group[0]].Link) {
			if r.overlap(flows, tallies, byNodes[other]) {
				doubled[key] = true
				doubled[other] = true
			}
		}
	}
	return func(link *Link) bool { return doubled[sameTraffic(link).zoneless()] }
}

// otherKeys lists a key under all the names that its ends may have had, their own included.
func (r Rivals) otherKeys(key trafficKey, link *Link) (keys []trafficKey) {
	for _, caller := range r.namesOf(key.caller, link.Caller) {
		for _, next := range r.namesOf(key.next, link.Callee) {
			keys = append(keys, trafficKey{caller: Endpoint(caller), next: Endpoint(next), port: key.port})
		}
	}
	return keys
}

func (r Rivals) namesOf(name, end Endpoint) []string {
	names := append([]string{string(name)}, r[string(name)]...)
	if end.Kind() == Internet && end.Name() == string(name) {
		names = append(names, r[InternetNode]...)
	}
	return names
}

// overlap reports whether two tallies would count less if they were one.
func (r Rivals) overlap(flows []Flow, tallies, others []tally) bool {
	for i := range tallies {
		for j := range others {
			if r.mayBeOne(tallies[i].key(flows), others[j].key(flows)) && tallies[i].complements(&others[j]) {
				return true
			}
		}
	}
	return false
}

// mayBeOne takes keys whose names are equal or rivals. It is false of those that countZones has dealt with.
func (r Rivals) mayBeOne(a, b trafficKey) bool {
	if a.zoneless() == b.zoneless() && a.fitsZonesOf(b) {
		return false
	}
	return r.mayHaveMoved(a.caller, b.caller) && r.mayHaveMoved(a.next, b.next)
}

func (r Rivals) mayHaveMoved(from, to Endpoint) bool {
	name := string(from.placeless())
	return from.placeless() != to.placeless() || MayShareZone(from, to) || slices.Contains(r[name], name)
}

// complements reports whether no one vantage and end saw the most of both tallies.
func (t *tally) complements(other *tally) bool {
	own := t.most().Bytes
	others := other.most().Bytes
	for v := range vantages {
		for end := range t.sums[v] {
			if t.sums[v][end].Bytes == own && other.sums[v][end].Bytes == others {
				return false
			}
		}
	}
	return true
}
