package hugepage

import "golang.org/x/sys/unix"

// advise is only a hint, so a refusal changes nothing.
func advise(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
