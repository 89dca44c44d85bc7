//go:build linux

package capture_test

import "testing"

func TestAgentsInAContainerAndOnItsHostCountOnce(t *testing.T) {
	s := newSite(t, "10.2.1.11 10.2.1.12,web,\n10.2.2.13,api,\n")
	s.serve()
	one := s.node(1)
	two := s.node(2)
	watched := one.pod(t, 11)
	unwatched := one.pod(t, 12)
	api := two.pod(t, 13)
	s.watch(one.Machine, two.Machine, watched, api)
	carried := call(t, watched, "10.2.2.13:18080") + call(t, unwatched, "10.2.2.13:18080")
	s.finish().match(t, map[string]uint64{"web > api [18080]": carried})
}
