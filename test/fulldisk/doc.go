// Package fulldisk runs svcmap on a small file system that fills up. It needs root on Linux.
package fulldisk
