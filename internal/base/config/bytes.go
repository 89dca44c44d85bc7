package config

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Bytes is a flag for a size such as 512MiB or 2GB.
type Bytes int64

// Set implements pflag.Value.
func (b *Bytes) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	// The library would read 1,5GB as 15GB.
	if err != nil || size > math.MaxInt64/4 || strings.Contains(text, ",") {
		return errors.New("want a size such as 512MiB or 1.5GB")
	}
	*b = Bytes(size)
	return nil
}

// String implements pflag.Value.
func (b *Bytes) String() string {
	if *b == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(*b))
}

// Type implements pflag.Value.
func (*Bytes) Type() string { return "size" }
