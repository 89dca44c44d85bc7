package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestResetDropsEveryActivationAndKeepsTheView(t *testing.T) {
	m := start(t, Config{}, counterKind())
	count(t, m, "x", "")
	changed := m.ViewChanged()
	before := m.View()
	m.Reset()
	<-changed
	require.Equal(t, before, m.View())
	require.EqualValues(t, 1, count(t, m, "x", ""))
}
