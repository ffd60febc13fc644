//go:build linux

package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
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

// thaw lets the killed processes of a cgroup and those beneath it die. With
// cgroup v1 a frozen process cannot, and a host's runc freezes a container
// whenever it changes its limits, so a power cut can leave one frozen for good.
func thaw(name string) {
	for _, cgroup := range Cgroups() {
		if strings.Contains(cgroup+"/", "/"+name+"/") {
			// Only the freezer's hierarchy has this file.
			if state, err := os.OpenFile(filepath.Join(cgroup, "freezer.state"), os.O_WRONLY, 0); err == nil {
				_, _ = state.WriteString("THAWED") // the cgroup may be gone by now
				_ = state.Close()
			}
		}
	}
}

// RemoveCgroups removes what killed machines leave behind, since no namespace
// owns a cgroup. It gives their last processes time to go.
func RemoveCgroups() error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		thaw(cgroupName)
		var failure error
		for _, cgroup := range slices.Backward(Cgroups()) {
			if err := unix.Rmdir(cgroup); failure == nil && err != nil && !errors.Is(err, unix.ENOENT) {
				failure = fmt.Errorf("removing the cgroup %s: %w", cgroup, err)
			}
		}
		if !errors.Is(failure, unix.EBUSY) || time.Now().After(deadline) {
			return failure
		}
	}
}
