//go:build linux

package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cgroupName is the parent of all machines' cgroups, in every hierarchy.
const cgroupName = "keelson-lab"

// Cgroups lists the cgroups of machines, running or dead, parents first.
func Cgroups() []string {
	var found []string
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		// Other programs' cgroups come and go during the walk.
		if err == nil && entry.IsDir() && strings.Contains(path+"/", "/"+cgroupName+"/") {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// RemoveCgroups removes what dead machines leave behind, since no namespace
// owns a cgroup. It gives their last processes time to go.
func RemoveCgroups() error {
	deadline := time.Now().Add(time.Minute)
	for _, cgroup := range slices.Backward(Cgroups()) {
		err := unix.Rmdir(cgroup)
		for ; errors.Is(err, unix.EBUSY) && time.Now().Before(deadline); err = unix.Rmdir(cgroup) {
			time.Sleep(10 * time.Millisecond)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("removing the cgroup %s: %w", cgroup, err)
		}
	}
	return nil
}
