package row

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func rowOf(cell string) *Row {
	r := new(Row)
	r.Put(1, []byte(cell))
	return r
}

func cells(r *Row, count int) (list []string) {
	for c := range count {
		list = append(list, string(r.Cell(Column(c+1))))
	}
	return list
}

func TestTimes(t *testing.T) {
	for _, text := range []string{
		"1767261600", "1767261600.75", "1767261600123", "1767261600123456", "1767261600123456789", "1.7672616e+09", "1.767261600E+09",
		"1,767,261,600",
		"2026-01-01T10:00:00Z", "2026-01-01t10:00:00.5z", "2026-01-01 12:00:00+02", "2026-01-01 05:00:00 -0500", "2026/1/1 10:00",
		"2026-01-01 10:00:00.000 UTC", "Jan 1, 2026 10:00:00 AM", "01-Jan-2026 10:00:00", "20260101T100000Z",
	} {
		require.EqualValues(t, 1767261600, rowOf(text).Time(1), text)
	}
	for _, text := range []string{"01/02/2026 10:00", "2026-01-01", "2026-01-01 10:00:00 EST", "-5", "1.76726E+09", "1969-01-01T00:00:00Z"} {
		r := rowOf(text)
		require.Zero(t, r.Time(1), text)
		require.True(t, r.Failed(), text)
	}
}

func TestEveryOctetInEveryPlace(t *testing.T) {
	r := new(Row)
	for i := range 4 * 256 {
		parts := [4]byte{1, 20, 255, 0}
		parts[i/256] = byte(i)
		text := netip.AddrFrom4(parts).String() + " "
		line := r.Line([]byte(text))
		got, next := line.IPv4(line.Cursor(0))
		require.Equal(t, netip.AddrFrom4(parts), got)
		require.EqualValues(t, len(text), next.At)
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{
		"0", "65535", "12345678", "123456789", "1767261600", "1,200", "1.2.3.4", "255.255.255.255", "01.2.3.4", "1.2.3", "1.2.3.4.5",
		"1.2.3.4 5", "1..2.3", "fe80::1%eth0", "-",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, _ := netip.ParseAddr(text)
		require.Equal(t, address.WithZone("").Unmap(), rowOf(text).Addr(1))
		require.Equal(t, rowOf(text).spelledUint(1, MaxCount), rowOf(text).Uint(1, MaxCount))
		require.Equal(t, rowOf(text).spelledTime(1), rowOf(text).Time(1))
		if number, err := strconv.ParseUint(text, 10, 46); err == nil && len(text) <= 40 {
			require.Equal(t, number, rowOf(text).Uint(1, MaxCount))
		}
	})
}

func FuzzSplitSpaces(f *testing.F) {
	f.Add("a bb ccc dddd", uint8(4))
	f.Add("- - - - - - -  - é\t-", uint8(10))
	f.Fuzz(func(t *testing.T, line string, expected uint8) {
		want := strings.FieldsFunc(line, func(char rune) bool { return char <= ' ' })
		if len(line) > MaxSize || len(want) > MaxCells || expected > MaxCells {
			t.Skip()
		}
		r := new(Row)
		require.Equal(t, strings.Join(want, "|"), strings.Join(cells(r, r.SplitSpaces([]byte(line), int(expected))), "|"))
	})
}

func FuzzSplitCSV(f *testing.F) {
	f.Add(`a, "b,""c""",,d `)
	f.Fuzz(func(t *testing.T, line string) {
		if len(line) > MaxSize || strings.ContainsAny(line, "\r\n") {
			t.Skip()
		}
		r := new(Row)
		count := r.SplitCSV([]byte(line), ',')
		if want, err := csv.NewReader(strings.NewReader(line)).Read(); err == nil && len(want) <= MaxCells {
			for i := range want {
				want[i] = strings.TrimSpace(want[i])
			}
			require.Equal(t, want, cells(r, count))
		}
	})
}

// FuzzSplitJSON requires the values that encoding/json finds, and that no proper start of an object passes for one.
func FuzzSplitJSON(f *testing.F) {
	keys := NewKeys("a", "long_name")
	for _, seed := range []string{
		`{"a":1,"long_name":"x y"}`, `{"a": "\n", "b": [{"a":2}]}`, `{"a":null,"a":-1.5e+3}`, `{}`, ` { "A" : true } `, `{"a":"é\u00e9"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		if len(object) > MaxSize || !utf8.Valid(object) || bytes.Contains(bytes.ToLower(object), []byte(`\ud`)) {
			t.Skip()
		}
		r := new(Row)
		err := r.SplitJSON(object, keys)
		if object = bytes.Trim(object, " \t\r\n"); !json.Valid(object) || object[0] != '{' {
			return
		}
		require.NoError(t, err)
		for c, value := range members(t, object, keys) {
			require.Equal(t, value, string(r.Cell(c)))
		}
		for size := range object {
			require.Error(t, r.SplitJSON(object[:size], keys))
		}
	})
}

func members(t *testing.T, object []byte, keys *Keys) map[Column]string {
	t.Helper()
	values := map[Column]string{}
	decoder := json.NewDecoder(bytes.NewReader(object))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		key, _ := decoder.Token()
		var raw json.RawMessage
		require.NoError(t, decoder.Decode(&raw))
		value := string(raw)
		if raw[0] == '"' {
			require.NoError(t, json.Unmarshal(raw, &value))
		}
		values[keys.Column(key.(string))] = value
	}
	values[0] = ""
	return values
}
