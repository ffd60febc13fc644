//go:build linux

package machine

import (
	"context"
	"encoding/json"
	"os"
	"path"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/opencontainers/runtime-spec/specs-go/features"
	"golang.org/x/sys/unix"

	"keelson/test/lab/command"
)

// withheld are the capabilities that act on the real machine and that no node needs.
var withheld = []int{unix.CAP_SYS_MODULE, unix.CAP_SYS_TIME, unix.CAP_SYS_RAWIO, unix.CAP_MAC_ADMIN}

func (m *Machine) writeSpec(ctx context.Context) error {
	capabilities, err := m.capabilities(ctx)
	if err != nil {
		return err
	}
	devices, err := m.devices()
	if err != nil {
		return err
	}
	virtual := func(kind, at string, options ...string) specs.Mount {
		return specs.Mount{Type: kind, Source: kind, Destination: at, Options: options}
	}
	bind := func(source, at string) specs.Mount {
		return specs.Mount{Source: source, Destination: at, Options: []string{"bind"}}
	}
	text, err := json.Marshal(specs.Spec{
		Version:  specs.Version,
		Hostname: m.VM.ComputerName,
		Root:     &specs.Root{Path: m.path("os", "root")},
		Process: &specs.Process{
			Args: []string{bootPath, m.AdminUser},
			Cwd:  "/",
			// systemd copies `container` to /run/systemd/container.
			Env:          []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "TERM=xterm", "container=keelson-lab"},
			Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		},
		Mounts: []specs.Mount{
			virtual("proc", "/proc"),
			virtual("tmpfs", "/dev", "mode=755"),
			virtual("devpts", "/dev/pts", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"),
			virtual("tmpfs", "/dev/shm", "mode=1777"),
			virtual("tmpfs", "/run", "mode=755"),
			// A read-only /sys also tells systemd not to wait for udev.
			virtual("sysfs", "/sys", "ro"),
			virtual("cgroup", "/sys/fs/cgroup"),
			bind(m.path("data", "links"), "/dev/disk"),
			// Overlays cannot be stacked, so these are on the real filesystem.
			bind(m.ContainerdDir(), "/var/lib/containerd"),
			bind(m.path("os", "kubelet"), "/var/lib/kubelet"),
		},
		Linux: &specs.Linux{
			// A relative path keeps the hosts within the limits of whoever started the lab.
			CgroupsPath: path.Join(cgroupName, m.Name),
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
				{Type: specs.MountNamespace}, {Type: specs.CgroupNamespace}, {Type: specs.NetworkNamespace},
			},
			// A new namespace copies the real machine's value, but a new VM does not forward.
			Sysctl:  map[string]string{"net.ipv4.ip_forward": "0"},
			Devices: devices,
			// A privileged pod asks for all devices, which its host must then have.
			Resources:     &specs.LinuxResources{Devices: []specs.LinuxDeviceCgroup{{Allow: true, Access: "rwm"}}},
			ReadonlyPaths: []string{"/proc/sysrq-trigger"},
			// If the real machine is on Azure, its tag would send a host to the real metadata service.
			MaskedPaths: []string{"/sys/devices/virtual/dmi/id/chassis_asset_tag", "/sys/firmware/dmi"},
		},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(m.path("config.json"), text, 0o600)
}

// capabilities names those that this process may pass on. runc lists the ones
// that it knows in the kernel's order.
func (m *Machine) capabilities(ctx context.Context) ([]string, error) {
	text, err := command.Output(m.runc(ctx, "features"))
	if err != nil {
		return nil, err
	}
	var known features.Features
	if err := json.Unmarshal([]byte(text), &known); err != nil {
		return nil, err
	}
	var names []string
	for number, name := range known.Linux.Capabilities {
		held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, uintptr(number), 0, 0, 0) // fails for one that the kernel lacks
		if held == 1 && !slices.Contains(withheld, number) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (m *Machine) devices() ([]specs.LinuxDevice, error) {
	rootOnly := os.FileMode(0o600)
	// The kubelet watches the kernel's log for the OOM killer.
	devices := []specs.LinuxDevice{{Path: "/dev/kmsg", Type: "c", Major: 1, Minor: 11, FileMode: &rootOnly}}
	for _, d := range m.disks {
		var stat unix.Stat_t
		if err := unix.Stat(d.loop.Name(), &stat); err != nil {
			return nil, err
		}
		devices = append(devices, specs.LinuxDevice{
			Path: "/dev/" + d.name, Type: "b", Major: int64(unix.Major(stat.Rdev)), Minor: int64(unix.Minor(stat.Rdev)), FileMode: &rootOnly,
		})
	}
	return devices, nil
}
