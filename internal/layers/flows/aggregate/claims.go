package aggregate

// WithSeveralAddresses returns the number under which an observer's records stay open, if its log may show it under
// several addresses. That is even, and the numbers of other observers are odd. It is stored.
func WithSeveralAddresses(observer uint64) uint64 { return observer &^ 1 }

// MayHoldSeveral reports whether the number is one of WithSeveralAddresses.
func MayHoldSeveral(observer uint64) bool { return observer&1 == 0 }

// AsNamed undoes WithSeveralAddresses. Holdings stand under this number.
func AsNamed(observer uint64) uint64 { return observer | 1 }
