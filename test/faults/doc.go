// Package faults runs a cluster of real processes through faults, and checks that it loses nothing. It has only tests.
package faults
