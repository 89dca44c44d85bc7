// Package members tests, through the binary, who is in a cluster and what keeps them there.
package members
