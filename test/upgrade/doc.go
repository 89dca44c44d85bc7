// Package upgrade tests the stores and clusters of the first release, which it builds from the history.
package upgrade
