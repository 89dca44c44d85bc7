package spelling_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/internal/base/spelling"
)

func TestEverySlipOfOneKeyFindsItsName(t *testing.T) {
	names := []string{"web", "from", "checkout", "page_token", "shop/cart"}
	for _, name := range names {
		for i := range len(name) - 1 {
			head := name[:i]
			tail := name[i+2:]
			this := name[i : i+1]
			next := name[i+1 : i+2]
			for _, middle := range []string{next + this, next, "x" + next, this + this + next} {
				typed := head + middle + tail
				assert.Equal(t, []string{name}, spelling.Suggest(typed, slices.Values(names)), typed)
			}
		}
	}
	assert.Empty(t, spelling.Hint(spelling.Suggest("payments", slices.Values(names))))
}
