// Package version says which build of Keelson is running.
package version

// version is set by the Makefile, from git.
var version = "dev"

// String returns the release's tag, a description of the commit, or "dev".
func String() string { return version }
