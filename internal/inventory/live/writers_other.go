//go:build !linux

package live

// writers sees none here, since only Linux reports that a writer has closed a file.
type writers struct{}

func newWriters([]string) *writers { return &writers{} }

func (*writers) busy([]string) map[string]bool { return nil }
