//go:build linux

package supply

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"keelson/test/lab/command"
)

var library = regexp.MustCompile(`(/\S+) \(0x`)

// borrow returns the members that an image takes from the hosts' root.
func borrow(ctx context.Context, root string, i image) ([]member, error) {
	inRoot := func(args ...string) (string, error) {
		return command.Output(exec.CommandContext(ctx, "chroot", append([]string{root}, args...)...))
	}
	wanted := map[string]bool{}
	for _, pattern := range i.borrowed {
		matches, _ := filepath.Glob(root + pattern) // the patterns are constants
		for _, match := range matches {
			file := strings.TrimPrefix(match, root)
			wanted[file] = true
			listing, _ := inRoot("ldd", file) // fails for a file that needs no library
			for _, found := range library.FindAllStringSubmatch(listing, -1) {
				wanted[found[1]] = true
			}
		}
	}

	var members []member
	for _, file := range slices.Sorted(maps.Keys(wanted)) {
		// Absolute links must be followed within the root.
		target, err := inRoot("realpath", file)
		if err != nil {
			return nil, err
		}
		members = append(members, member{name: file[1:], source: root + strings.TrimSpace(target)})
	}
	if !i.applets {
		return members, nil
	}
	applets, err := inRoot("busybox", "--list")
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			members = append(members, member{name: "bin/" + applet, link: "busybox"})
		}
	}
	return members, err
}
