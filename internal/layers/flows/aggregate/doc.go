// Package aggregate holds the sums of flows in a window: how they are stored and merged, and how decisions turn them
// into links.
package aggregate
