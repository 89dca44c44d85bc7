//go:build linux

package faults_test

import (
	"fmt"
	"strings"
	"testing"
)

// The session is longer than the test's patience, so only the other members can have freed the partitions.
func TestADeadMembersPartitionsMoveBeforeItsKafkaSessionEnds(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, extra{})
	for _, m := range c.members {
		for i, arg := range m.Args {
			if strings.HasPrefix(arg, "kafka://") {
				m.Args[i] += "&session-timeout=4m"
			}
		}
	}
	c.resize(2)
	c.await("the partitions to be shared", func() error {
		for _, m := range c.those(true) {
			if held := m.Metric("svcmap_kafka_partitions"); held != partitions {
				return fmt.Errorf("%s holds %v", m.URL, held)
			}
		}
		return nil
	})
	kill(c)
}
