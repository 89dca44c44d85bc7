package budget_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/base/budget"
)

func obedient(pool *budget.Pool) (a *budget.Account) {
	a = pool.Open(func() { a.Add(-a.Excess()) })
	return a
}

func TestTheLargestGivesWay(t *testing.T) {
	pool := budget.NewPool(100)
	small := obedient(pool)
	large := obedient(pool)
	large.Add(500)
	assert.Equal(t, 100, large.Held(), "alone it has all")
	small.Add(30)
	assert.Equal(t, []int{30, 70}, []int{small.Held(), large.Held()})
	small.Add(500)
	assert.Equal(t, []int{50, 50}, []int{small.Held(), large.Held()})
}

func TestAllFitAndNoneLosesItsEvenShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit, caches = 1000, 5
		pool := budget.NewPool(limit)
		var accounts [caches]*budget.Account
		for i := range accounts {
			accounts[i] = obedient(pool)
		}
		for range 50 {
			var before [caches]int
			for i, a := range accounts {
				before[i] = a.Held()
			}
			accounts[rapid.IntRange(0, caches-1).Draw(t, "cache")].Add(rapid.IntRange(0, limit).Draw(t, "bytes"))
			total := 0
			for i, a := range accounts {
				total += a.Held()
				assert.GreaterOrEqual(t, a.Held(), min(before[i], limit/caches))
			}
			assert.LessOrEqual(t, total, limit)
		}
	})
}
