package status

import "slices"

// markCutOff tells the members that have given up their work from those that died. Both are out of the view.
func (c *Cluster) markCutOff(addresses []string) {
	for _, address := range addresses {
		i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Address == address })
		if i < 0 { // the roster could not be read
			i = len(c.Members)
			c.Members = append(c.Members, Member{Address: address, Actors: []Kind{}})
		}
		c.Members[i].CutOff = true
		c.Members[i].Error = "cut off from its peers; it has given up its work"
	}
}
