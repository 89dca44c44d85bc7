package rhythm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/messages"
)

// At the optimum no coefficient is negative, the chosen columns are orthogonal to the residuals, and no other helps.
func TestSolveIsOptimal(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		columns := make([][]float64, 3+random.IntN(20))
		for k := range columns {
			for range 40 {
				columns[k] = append(columns[k], random.Float64())
			}
			floats.Scale(1/floats.Norm(columns[k], 2), columns[k])
		}
		r := regression{columns: columns, table: newTable(products(columns), 40, nil)}
		r.solve()
		for k := 1; k < r.target; k++ {
			slope := floats.Dot(columns[k], r.residuals())
			require.Less(t, slope, 1e-5, "seed %d", seed)
			coefficient, _ := r.estimate(k)
			if r.chosen[k] {
				require.GreaterOrEqual(t, coefficient, 0.0, "seed %d", seed)
				require.InDelta(t, 0, slope, 1e-9, "seed %d", seed)
			}
		}
	}
}

// traffic sends caller i to backend i modulo the backends, after change has had its say on the callers' volumes.
func traffic(callers, backends int, change func(w int, in []float64)) (windows []Volumes) {
	random := rand.New(rand.NewPCG(1, 2))
	for w := range 72 {
		v := Volumes{Window: uint32(100 + w), In: make([]float64, callers), Out: make([]float64, backends)}
		for i := range v.In {
			v.In[i] = 1e6 * math.Exp(random.NormFloat64()/2)
		}
		change(w, v.In)
		for i, volume := range v.In {
			v.Out[i%backends] += volume * (1 + random.NormFloat64()/50)
		}
		windows = append(windows, v)
	}
	return windows
}

func fitAll(windows []Volumes) *messages.Fit {
	var all []int
	for i := range windows[0].In {
		all = append(all, i)
	}
	return Fit(windows, slices.Repeat([][]int{all}, len(windows[0].Out)))
}

// kept lists a caller's backends in one window, or is nil if the fit leaves it all its candidates.
func kept(fit *messages.Fit, windows []Volumes, w, caller int) (backends []int) {
	for j, pair := range Pairs(fit, [3]Volumes(windows[w-1:w+2]))[caller] {
		if pair.Percent > 0 {
			backends = append(backends, j)
		}
	}
	slices.Sort(backends)
	return backends
}

func TestWhatCannotBeToldKeepsItsCandidates(t *testing.T) {
	for name, change := range map[string]func(int, []float64){
		"moves with another": func(_ int, in []float64) { in[0] = 2 * in[1] },
		"too small to see":   func(_ int, in []float64) { in[0] /= 1000 },
		"steady":             func(_ int, in []float64) { in[0] = 1e6 },
		"calls once":         func(w int, in []float64) { in[0] *= float64(1 - min(w^30, 1)) },
	} {
		windows := traffic(8, 4, change)
		fit := fitAll(windows)
		assert.Nil(t, kept(fit, windows, 30, 0), name)
		assert.Equal(t, []int{2}, kept(fit, windows, 30, 2), name)
	}
	assert.Empty(t, fitAll(traffic(8, 4, func(int, []float64) {})[:MinWindows-1]).Callers)
}

func TestARareCallComesBackInItsWindow(t *testing.T) {
	windows := traffic(4, 4, func(int, []float64) {})
	windows[30].In[0] += 5e5
	windows[30].Out[3] += 5e5
	fit := fitAll(windows)
	assert.Equal(t, []int{0, 3}, kept(fit, windows, 30, 0))
	assert.Equal(t, []int{0}, kept(fit, windows, 50, 0))
}

func TestAChangedRouteHoldsFromItsWindow(t *testing.T) {
	windows := traffic(8, 4, func(int, []float64) {})
	for _, v := range windows[40:] {
		v.Out[0], v.Out[1] = v.Out[0]-v.In[0], v.Out[1]+v.In[0]
	}
	fit := fitAll(windows)
	assert.Equal(t, [][]int{{0}, {1}}, [][]int{kept(fit, windows, 39, 0), kept(fit, windows, 40, 0)})
}

func TestOnlyTheLargestCallersAreFitted(t *testing.T) {
	windows := traffic(2000, 2, func(_ int, in []float64) { floats.Scale(1e-4, in[4:]) })
	fit := fitAll(windows)
	assert.Len(t, fit.Backends[0].Terms, maxCallers)
	assert.Equal(t, []int{1}, kept(fit, windows, 30, 3))
	assert.Nil(t, kept(fit, windows, 30, 1999))
}

// Sparse, repeated and extreme volumes give the same finite fit each time.
func TestAnyVolumes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		callers := rapid.IntRange(1, 30).Draw(t, "callers")
		backends := rapid.IntRange(1, 3).Draw(t, "backends")
		volume := rapid.SampledFrom(rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 0, 1, 40, 1e6, 1e19}), 1, 6).Draw(t, "volumes"))
		windows := make([]Volumes, rapid.IntRange(MinWindows, 40).Draw(t, "windows"))
		for w := range windows {
			in := rapid.SliceOfN(volume, callers, callers).Draw(t, "in")
			windows[w] = Volumes{Window: uint32(w + 1), In: in, Out: rapid.SliceOfN(volume, backends, backends).Draw(t, "out")}
			windows[w].Out[0] += in[0]
		}
		fit := fitAll(windows)
		require.True(t, proto.Equal(fit, fitAll(windows)))
		for _, backend := range fit.Backends {
			require.Zero(t, 0*(backend.Steady+backend.Noise+backend.Explained+fit.Ratio))
			for _, term := range backend.Terms {
				require.True(t, 0*term.Coefficient == 0 && term.Error >= 0 && term.Percent < 100, term)
			}
		}
		for _, pairs := range Pairs(fit, [3]Volumes(windows)) {
			for _, pair := range pairs {
				require.True(t, pair.Weight > 0 && 0*pair.Weight == 0, pair)
			}
		}
	})
}
