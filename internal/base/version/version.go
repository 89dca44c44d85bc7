// Package version says which build of svcmap is running.
package version

import "runtime/debug"

// String is the version that Go recorded: a tag, or else the time and hash of the commit, with +dirty if files had changed.
// It is (devel) for a build from outside a repository, or with -buildvcs=false.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
