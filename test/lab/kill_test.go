//go:build linux

package lab_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"

	"keelson/test/lab/cache"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
)

const victimVariable = "KEELSON_LAB_VICTIM"

// TestKill kills a test that has a host with a mounted data disk, and looks for
// what is left. The victim is this test, run again in another process.
func TestKill(t *testing.T) {
	labtest.NeedRoot(t)
	if os.Getenv(victimVariable) != "" {
		beVictim(t)
	}
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKill$")
	victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"=1"), t.Output()
	stdout, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	said, _ := bufio.NewReader(stdout).ReadString('\n')
	var name string
	if _, err := fmt.Sscanf(said, "up %s", &name); err != nil {
		t.Fatalf("the victim said %q", said)
	}
	if len(holdings(t, name)) < 2 || len(cgroupsOf(name)) == 0 {
		t.Fatalf("a living lab should have processes, a loop device and cgroups, but has only %q", holdings(t, name))
	}

	must(t, victim.Process.Kill())
	_ = victim.Wait()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		left := holdings(t, name)
		if len(left) == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the kernel did not take away %q", left)
		}
	}

	labtest.StartWith(t, "")
	home, err := cache.Home()
	must(t, err)
	files, err := filepath.Glob(filepath.Join(home, "*", "hosts", name))
	must(t, err)
	if left := append(cgroupsOf(name), files...); len(left) > 0 {
		t.Errorf("the next lab did not sweep away %q", left)
	}
}

func beVictim(t *testing.T) {
	name := fmt.Sprint("victim-", os.Getpid())
	h := addHost(t, labtest.StartWith(t, ""), "10.240.0.4", layout.Machine{Name: name, Bare: true, Disks: []int{0}})
	sh(t, h, "mkfs.ext4 -q /dev/sdc; mount /dev/sdc /mnt")
	fmt.Println("up", name)
	time.Sleep(5 * time.Minute)
	t.Fatal("nobody killed this process")
}

// holdings lists the processes, loop devices and mounts of a host.
func holdings(t *testing.T, name string) (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if cgroups, _ := os.ReadFile(process + "/cgroup"); strings.Contains(string(cgroups), name) {
			found = append(found, process)
		}
	}
	loops, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, loop := range loops {
		if file, _ := os.ReadFile(loop); strings.Contains(string(file), name) {
			found = append(found, loop)
		}
	}
	mounts, err := mountinfo.GetMounts(nil)
	must(t, err)
	for _, mount := range mounts {
		if strings.Contains(mount.Mountpoint, name) {
			found = append(found, mount.Mountpoint)
		}
	}
	return found
}

func cgroupsOf(name string) (found []string) {
	for _, cgroup := range machine.Cgroups() {
		if filepath.Base(cgroup) == name {
			found = append(found, cgroup)
		}
	}
	return found
}
