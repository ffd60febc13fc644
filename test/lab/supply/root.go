//go:build linux

package supply

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"keelson/test/lab/cache"
	"keelson/test/lab/command"
)

// rootPackages are what a cloud image can be counted on to have. There is no
// container runtime and nothing of Kubernetes: those are the agent's job.
var rootPackages = []string{
	"busybox-static", "ca-certificates", "curl", "dbus", "e2fsprogs", "iproute2", "iptables", "kmod",
	"nftables", "passwd", "procps", "systemd", "systemd-sysv", "util-linux",
}

const debianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

// root returns a folder that holds Debian.
func (s Store) root(ctx context.Context) (string, error) {
	args := []string{"--variant=minbase", "--include=" + strings.Join(rootPackages, ","), "bookworm"}
	dir, err := s.Cache.Get(cache.Entry{
		Name: "debian", Doing: "installing Debian for the hosts", Recipe: args,
		Make: func(dir string) error {
			if err := s.installBootstrapper(ctx); err != nil {
				return err
			}
			cmd := exec.CommandContext(ctx, "mmdebstrap", append(args, filepath.Join(dir, "root"))...)
			// It mounts /dev and /proc in the folder. If it is killed, they must go with it.
			cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
			return command.Run(cmd)
		},
	})
	return filepath.Join(dir, "root"), err
}

// installBootstrapper installs mmdebstrap, and Debian's keys, which Ubuntu lacks.
func (s Store) installBootstrapper(ctx context.Context) error {
	_, noProgram := exec.LookPath("mmdebstrap")
	_, noKeys := os.Stat(debianKeyring)
	if noProgram == nil && noKeys == nil {
		return nil
	}
	const needed = "the packages mmdebstrap and debian-archive-keyring"
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("install %s, which the lab does by itself only where there is apt-get", needed)
	}
	fmt.Fprintln(s.Cache.Progress, "lab: installing", needed, "on this machine")
	apt := func(args ...string) error {
		cmd := exec.CommandContext(ctx, "apt-get", args...)
		cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		return command.Run(cmd)
	}
	// One dead repository fails the update, though the others may be enough.
	if err := apt("update"); err != nil {
		fmt.Fprintln(s.Cache.Progress, "lab: going on after:", err)
	}
	return apt("install", "--yes", "--no-install-recommends", "mmdebstrap", "debian-archive-keyring", "gpg")
}
