//go:build linux

package lab_test

import (
	"context"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

func addHost(t *testing.T, l *lab.Lab, address string, m layout.Machine) *lab.Host {
	t.Helper()
	m.Address = netip.MustParseAddr(address)
	h, err := l.AddHost(t.Context(), m)
	must(t, err)
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh returns the trimmed output of a script that must succeed.
func sh(t *testing.T, h *lab.Host, script string) string {
	t.Helper()
	out, err := h.Output(t.Context(), "sh", "-ec", script)
	must(t, err)
	return strings.TrimSpace(out)
}

func expect(t *testing.T, h *lab.Host, script, want string) {
	t.Helper()
	if got := sh(t, h, script); got != want {
		t.Errorf("%s on %s printed %q, want %q", script, h.Name, got, want)
	}
}

// freezeSomething leaves a process as runc does while it changes a container's limits.
const freezeSomething = `systemd-run --quiet --unit=frozen sleep 600
cd /sys/fs/cgroup
if [ -d freezer ]; then
	mkdir freezer/frozen
	systemctl show --value --property=MainPID frozen >freezer/frozen/cgroup.procs
	echo FROZEN >freezer/frozen/freezer.state
else
	systemctl freeze frozen
fi`

func TestHosts(t *testing.T) {
	l, ctx := labtest.StartWith(t, ""), t.Context()
	full := addHost(t, l, "10.240.255.5", layout.Machine{Name: "full", AdminUser: "ops", Disks: []int{0}})
	bare := addHost(t, l, "10.240.0.4", layout.Machine{Name: "bare", Bare: true})

	t.Run("are plain Debian systems", func(t *testing.T) {
		expect(t, full, "systemctl is-system-running --wait; hostname; cat /run/systemd/container; id -un ops", "running\nfull\nkeelson-lab\nops")
		expect(t, full, "for p in kubelet kubectl containerd runc etcd; do command -v $p || true; done", "")
		expect(t, full, "ls /var/cache/keelson/sha256 | wc -l; cd /var/cache/keelson/sha256; sha256sum * | awk '$1 != $2'", "6")
		expect(t, bare, "find /var/lib/containerd -mindepth 1; test ! -e /var/cache/keelson", "")
		if id := "cat /etc/machine-id"; sh(t, full, id) == sh(t, bare, id) {
			t.Error("two hosts have the same machine id")
		}
	})

	t.Run("run commands and hold files", func(t *testing.T) {
		result, err := bare.Run(ctx, "sh", "-c", "echo out; echo err >&2; exit 7")
		must(t, err)
		if want := (lab.Result{Stdout: "out\n", Stderr: "err\n", ExitCode: 7}); result != want {
			t.Errorf("result = %+v, want %+v", result, want)
		}
		const content = "\x00\xff\r\n"
		must(t, bare.WriteFile(ctx, "/new/file", []byte(content), 0o640))
		if got, err := bare.ReadFile(ctx, "/new/file"); string(got) != content {
			t.Errorf("read back %q, %v", got, err)
		}
		expect(t, bare, "stat -c %a /new/file", "640")
	})

	t.Run("stop a command whose context ends", func(t *testing.T) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if _, err := bare.Run(brief, "sleep", "600"); err == nil {
			t.Error("no error")
		}
		expect(t, bare, "pgrep sleep || true", "")
	})

	t.Run("cannot change the real kernel's settings", func(t *testing.T) {
		// Whether a file is writable says enough, and a lab at fault then does no harm.
		expect(t, bare, "find /proc/sys -type f -writable -fstype proc -not -path '/proc/sys/net/*' | xargs -r stat -f -c %T | grep -c proc || true", "0")
		expect(t, bare, "find /sys/module /sys/kernel -type f -writable", "")
		outside, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
		must(t, err)
		if sh(t, bare, "cat /proc/sys/kernel/random/boot_id") == strings.TrimSpace(string(outside)) {
			t.Error("the host has the real machine's boot id")
		}
	})

	t.Run("see only their own disks", func(t *testing.T) {
		expect(t, full, "find /dev -type b; readlink -f /dev/disk/azure/scsi1/lun0", "/dev/sdc\n/dev/sdc")
		expect(t, bare, "find /dev -type b", "")
	})

	t.Run("keep disks over a reboot, and lose the rest", func(t *testing.T) {
		must(t, full.WriteFile(ctx, "/etc/systemd/system/data.mount",
			[]byte("[Mount]\nWhat=/dev/disk/by-label/data\nWhere=/data\n[Install]\nWantedBy=local-fs.target\n"), 0o644))
		sh(t, full, `mkfs.ext4 -q -L data /dev/disk/azure/scsi1/lun0
			timeout 2 sh -c 'until [ -e /dev/disk/by-label/data ]; do sleep 0.01; done'
			systemctl enable --now data.mount
			echo kept >/data/file; touch /run/lost /kept
			sysctl -w net.ipv4.conf.all.arp_notify=1; nft add table lost
			test "$(sysctl -n net.ipv4.ip_forward)" = 0
			echo net.ipv4.ip_forward=1 >/etc/sysctl.d/forward.conf`)
		must(t, full.Reboot(ctx))
		expect(t, full, "cat /data/file; test -e /kept; test ! -e /run/lost; sysctl -n net.ipv4.ip_forward; nft list tables", "kept\n1")
	})

	t.Run("can reboot themselves", func(t *testing.T) {
		sh(t, full, "touch /run/before; systemctl --no-block start reboot.target")
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			if _, err := full.Output(ctx, "sh", "-ec", "test ! -e /run/before; systemctl is-active multi-user.target; cat /data/file"); err == nil {
				break
			} else if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
	})

	t.Run("lose power even while a container is frozen", func(t *testing.T) {
		sh(t, full, freezeSomething)
		must(t, full.Reboot(ctx))
		expect(t, full, "pgrep sleep || true", "")
		// This one is for the lab's own end.
		sh(t, bare, freezeSomething)
	})

	t.Run("lose the OS disk in a reimage, and data disks only if asked", func(t *testing.T) {
		must(t, full.Reimage(ctx, false))
		expect(t, full, "test ! -e /kept; ls /dev/disk/by-label", "data")
		must(t, full.Reimage(ctx, true))
		expect(t, full, "ls /dev/disk/by-label; blkid /dev/sdc || true", "")
	})

	t.Run("have names and addresses of their own", func(t *testing.T) {
		for _, m := range []layout.Machine{
			{Name: "bare", Address: netip.MustParseAddr("10.240.0.9")},
			{Name: "twin", Address: bare.Address},
			{Name: "../up", Address: netip.MustParseAddr("10.240.0.9")},
			{Name: "gateway", Address: netip.MustParseAddr("10.240.0.1")},
		} {
			if _, err := l.AddHost(ctx, m); err == nil {
				t.Errorf("%s at %s was accepted", m.Name, m.Address)
			}
		}
	})
}
