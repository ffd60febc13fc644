package host

import "io/fs"

// Windows has no owners or modes of the Unix kind, and cannot sync a folder. The
// agent writes there only beneath --root.

func chown(string, string) error { return nil }

// OwnedBy reports whether a file belongs to a login.
func OwnedBy(fs.FileInfo, string) bool { return true }

func hasMode(fs.FileInfo, fs.FileMode) bool { return true }

func syncFolder(string) error { return nil }
