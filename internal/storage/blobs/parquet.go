package blobs

import "fmt"

// CatchBadParquet is deferred, and turns a panic into an error. The library trusts a footer, which has no checksum.
func CatchBadParquet(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("not valid Parquet: %v", cause)
	}
}
