package row

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// MaxCount bounds the bytes and the packets of one record, so that sums do not overflow.
// It is twice what a 400 Gbit/s link carries in ten minutes.
const MaxCount = 1 << 46

// digits reads 1 to 8 decimal digits. The second result is zero if that is what they are.
func (w *window) digits(at, size uint16) (value, bad uint64) {
	value = (w.word(at) ^ '0'*eachByte) << (-size * 8 & 63)
	return combineDigits(value), (value + 0x76*eachByte | value) & highBits
}

func combineDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// Uint reads a whole number no greater than limit. A missing value is zero.
func (r *Row) Uint(c Column, limit uint64) uint64 {
	at, size := r.span(c)
	if value, bad := r.text.digits(at, size); bad == 0 && size-1 < 8 && value <= limit {
		return value
	}
	if size == 0 {
		return 0
	}
	return r.spelledUint(c, limit)
}

// Port reads a port number. A missing value is zero.
func (r *Row) Port(c Column) uint16 { return uint16(r.Uint(c, math.MaxUint16)) }

func (r *Row) spelledUint(c Column, limit uint64) uint64 {
	text := r.Text(c)
	if text == nil {
		return 0
	}
	value, fraction, ok := parseNumber(text)
	if !ok || fraction || value > limit {
		r.Fail(c, "a whole number from 0 to "+strconv.FormatUint(limit, 10))
		return 0
	}
	return value
}

// parseNumber reads a number as programs and spreadsheets write it: 1200, 1200.0, 1,200 or 1.2e3.
// It refuses 1.2E+03, which a spreadsheet may have rounded. Both 1.200 and 1.000 count as fractions,
// since the point may group thousands.
func parseNumber(text []byte) (whole uint64, fraction, ok bool) {
	if len(text) > 40 || text[0]-'0' > 9 {
		return 0, false, false
	}
	integer, decimals, _ := bytes.Cut(text, []byte("."))
	if whole, ok = parseGrouped(integer); ok && len(bytes.TrimLeft(decimals, "0123456789")) == 0 {
		return whole, len(decimals) == 3 || len(bytes.TrimLeft(decimals, "0")) > 0, true
	}
	if !bytes.ContainsAny(text, "eE") || bytes.ContainsAny(text, "xX_") {
		return 0, false, false
	}
	value, err := strconv.ParseFloat(string(text), 64)
	mantissa, _, bySpreadsheet := bytes.Cut(text, []byte("E+"))
	if bySpreadsheet && value >= math.Pow10(len(mantissa)-len(".")) {
		return 0, false, false
	}
	return uint64(value), value != math.Trunc(value), err == nil && value < math.MaxInt64
}

// parseGrouped reads digits, which may be grouped in threes.
func parseGrouped(text []byte) (value uint64, ok bool) {
	run := 0
	grouped := false
	for _, char := range string(text) {
		switch {
		case '0' <= char && char <= '9' && value < math.MaxUint64/10:
			value = value*10 + uint64(char-'0')
			run++
		case strings.ContainsRune(", '\u00a0\u202f", char) && value > 0 && (run == 3 || run < 3 && !grouped):
			run = 0
			grouped = true
		default:
			return 0, false
		}
	}
	return value, !grouped || run == 3
}
