package compactor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/actortest"
	"github.com/svcmap/svcmap/actors/compactor"
	"github.com/svcmap/svcmap/actors/entity"
	"github.com/svcmap/svcmap/actors/window"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks/memory"
)

const web, api, db = "10.0.0.1", "10.0.0.2", "10.0.0.3"

// step gives every compactor of flows one task on the window's period.
func step(t *testing.T, m *actortest.Member, task messages.Step_Task, epoch uint64) error {
	period := actortest.Window.Period().Range()
	turn := &messages.Turn{Lane: uint32(layout.LaneOf(layout.Maintenance, 0)), Epoch: epoch, Round: epoch}
	request := &messages.Step{Turn: turn, Task: task, Start: uint32(period.From), End: uint32(period.To)}
	_, err := actors.AskAll[*messages.Stepped](t.Context(), m.Env, compactor.Name, compactor.Calls(request))
	return err
}

func uncompacted(t *testing.T, m *actortest.Member) []rollup.Sheet {
	sheets, err := m.Env.Blocks.Uncompacted(t.Context(), calls.Network, web, actortest.Window.Near())
	require.NoError(t, err)
	return sheets
}

func withTraffic(t *testing.T) *actortest.Member {
	m := actortest.Start(t, memory.New(), "")
	m.Show(actortest.Call(web, api))
	m.Pass(24 * time.Hour)
	return m
}

func TestStepsCanBeRepeatedAndKeepTheAnswers(t *testing.T) {
	m := withTraffic(t)
	for _, task := range []messages.Step_Task{messages.Step_FOLD, messages.Step_FOLD, messages.Step_PACK, messages.Step_PACK} {
		require.NoError(t, step(t, m, task, 1))
		m.Env.Member.Drop(entity.Name)
		assert.Equal(t, map[string]uint64{api: 100}, m.Counted(web))
	}
	assert.Empty(t, uncompacted(t, m))

	m.Env.Member.Drop(window.Name)
	m.Show(actortest.Call(web, api), actortest.Call(web, db))
	assert.Equal(t, map[string]uint64{api: 200, db: 100}, m.Counted(web), "late records")
}

func TestAStepOfAnEarlierEpochChangesNothing(t *testing.T) {
	m := withTraffic(t)
	require.NoError(t, step(t, m, messages.Step_FOLD, 2))
	m.Show(actortest.Call(web, db))
	require.ErrorContains(t, step(t, m, messages.Step_FOLD, 1), "taken over")
	assert.Len(t, uncompacted(t, m), 1)
}

func TestAnExpiryReachesActiveEntities(t *testing.T) {
	m := withTraffic(t)
	require.NoError(t, step(t, m, messages.Step_FOLD, 1))
	require.NotEmpty(t, m.Counted(web))
	require.NoError(t, step(t, m, messages.Step_EXPIRE, 1))
	assert.Empty(t, m.Counted(web))
}
