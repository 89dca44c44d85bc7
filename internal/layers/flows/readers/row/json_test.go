package row

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// longKey has a letter that is neither among its first 16 bytes nor its last.
const longKey = "a_key_of_over_32_bytes_x_with_a_long_common_end"

func anyObject(depth int) *rapid.Generator[map[string]any] {
	values := []*rapid.Generator[any]{
		rapid.StringOf(rapid.RuneFrom([]rune("a{}[]\\\",: \né|ۛ"))).AsAny(), rapid.Float64().AsAny(), rapid.IntRange(0, 20).AsAny(), rapid.Bool().AsAny(),
	}
	if depth > 0 {
		values = append(values, anyObject(depth-1).AsAny(), rapid.SliceOfN(anyObject(depth-1), 0, 2).AsAny())
	}
	keys := []string{"a", "b", "c", "a_key_of_over_16_bytes_x", "a_key_of_over_16_bytes_y", longKey, strings.Replace(longKey, "x", "y", 1)}
	return rapid.MapOfN(rapid.SampledFrom(keys), rapid.OneOf(values...), 0, 4)
}

func valueAt(value any, path string) any {
	for key := range strings.SplitSeq(path, "/") {
		if list, _ := value.([]map[string]any); len(list) > 0 {
			value = list[0]
		}
		members, _ := value.(map[string]any)
		value = members[key]
	}
	return value
}

// One Row reads all the objects, so that what it has learned from some is tried on others.
func TestPathsFindWhatWasEncoded(t *testing.T) {
	keys := NewKeys()
	r := new(Row)
	columns := map[string]Column{}
	for _, path := range []string{"a", "a/b", "b/a/c", "c/a_key_of_over_16_bytes_x", "a_key_of_over_16_bytes_y", longKey} {
		columns[path] = keys.Add(path)
	}
	rapid.Check(t, func(t *rapid.T) {
		object := anyObject(3).Draw(t, "object")
		text, err := json.Marshal(object)
		if rapid.Bool().Draw(t, "indented") {
			text, err = json.MarshalIndent(object, "", "\t")
		}
		require.NoError(t, err)
		require.NoError(t, r.SplitJSON(text, keys))
		for path, c := range columns {
			switch want := valueAt(object, path).(type) {
			case nil:
				require.Empty(t, r.Cell(c), path)
			case string:
				require.Equal(t, want, string(r.Cell(c)), path)
			case map[string]any, []map[string]any:
				require.NotEmpty(t, r.Cell(c), path)
			default:
				encoded, _ := json.Marshal(want)
				require.Equal(t, string(encoded), string(r.Cell(c)), path)
			}
		}
	})
}

func TestEndlessNewKeysTakeBoundedMemory(t *testing.T) {
	keys := NewKeys("a")
	r := new(Row)
	for i := range 20_000 {
		require.NoError(t, r.SplitJSON(fmt.Appendf(nil, `{"k%d":0,"a":%[1]d}`, i), keys))
		require.EqualValues(t, i, r.Uint(keys.Column("a"), MaxCount))
	}
	require.Less(t, len(r.top.known), 5000)
}

func TestPreciseTimesAgreeWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(1e9, 4e9).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds")).UTC()
		for _, text := range []string{at.Format(time.RFC3339Nano), fmt.Sprint(at.UnixNano()), fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1000)} {
			require.Equal(t, at.Unix(), rowOf(text).Time(1), text)
		}
	})
	for _, text := range []string{"2026-02-30T10:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T10:0x:00Z", "2026-01-01T10:00:00.Z", "1767261600.12x"} {
		r := rowOf(text)
		r.Time(1)
		require.True(t, r.Failed(), text)
	}
}
