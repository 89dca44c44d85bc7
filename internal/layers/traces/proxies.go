package traces

// mostProxies is how many spans of proxies may lie between two services. It ends a ring of parents.
const mostProxies = 8

// seeThroughProxies makes the spans on either side of a mesh's proxies parent and child. A sidecar whose service leaves
// no span stands for that service, and a gateway that nobody is seen to call is a caller.
func (p *pairer) seeThroughProxies() {
	p.gateways = map[int32]*Span{}
	for i := range int32(len(p.spans)) {
		parent := p.parents[i]
		if parent == none {
			continue
		}
		own := p.shape(i)
		above := p.shape(parent)
		switch {
		case own.role == gateway && p.calledFromOutside(i):
			p.notes[i] |= passive
		case own.role == sidecar && own.Kind == Client && above.role == application && above.Kind == Client:
			p.noteSidecar(i, parent)
		case above.role == sidecar && above.Kind == Server && own.role == application && own.Kind == Server:
			p.noteSidecar(parent, i)
		}
	}
	for i := range int32(len(p.spans)) {
		for hops := 0; p.notes[i]&passive == 0 && p.parents[i] != none && p.notes[p.parents[i]]&passive != 0; hops++ {
			passed := p.parents[i]
			if p.shape(passed).role == gateway {
				p.gateways[i] = &p.spans[passed]
			}
			p.parents[i] = p.parents[passed]
			if hops == mostProxies {
				p.parents[i] = none
			}
		}
	}
}

func (p *pairer) calledFromOutside(i int32) bool {
	own := p.shape(i)
	for range mostProxies {
		if i = p.parents[i]; i == none || !p.shape(i).sameService(own) {
			break
		}
	}
	return i != none
}

func (p *pairer) noteSidecar(proxy, service int32) {
	if namespace := p.shape(service).namespace; namespace == "" || namespace == p.shape(proxy).namespace {
		p.notes[proxy] |= passive
		p.sidecars = append(p.sidecars, [2]*Span{&p.spans[proxy], &p.spans[service]})
	}
}
