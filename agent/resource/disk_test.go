//go:build linux

package resource_test

import (
	"os"
	"os/exec"
	"testing"

	"keelson/agent/failure"
	"keelson/agent/resource"
	"keelson/test/fixture"
)

const lun0 = "/dev/disk/azure/scsi1/lun0"

var etcdDisk = resource.DataDisk{LUN: 0, Label: "etcd_disk", MountPoint: "/var/lib/etcddisk"}

// withDisk gives a machine a file as its disk, and the real blkid and mkfs. In the
// script that prepares it, $DISK is the disk.
func withDisk(t *testing.T, prepare string) machine {
	m := newMachine(t)
	for _, program := range []string{resource.Blkid, resource.Mkfs, "/usr/sbin/sfdisk"} {
		if _, err := os.Stat(program); err != nil {
			fixture.Skip(t, "needs "+program)
		}
		m.program(program, "exec "+program+` "$@"`)
	}
	m.write(lun0, "", 0o600)
	command := exec.Command("sh", "-ec", `truncate -s 16M "$DISK"; `+prepare)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin", "DISK=" + m.Path(lun0), "ROOT=" + m.Root}
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return m
}

func TestABlankDiskIsFormattedOnce(t *testing.T) {
	withDisk(t, ":").wantChange(etcdDisk, "format "+lun0)
}

func TestADiskThatHoldsAnythingIsNeverFormatted(t *testing.T) {
	const partition = `echo , | sfdisk -q "$DISK"; `
	for name, c := range map[string]struct{ prepare, refusal string }{
		"etcd's own":              {`mkfs.ext4 -q -L etcd_disk "$DISK"`, ""},
		"aks-engine's layout":     {partition + `mkfs.ext4 -q -L etcd_disk "$DISK-part1" 8M`, ""},
		"another filesystem":      {`mkfs.ext4 -q -L photos "$DISK"`, `holds ext4 labelled "photos"`},
		"swap":                    {`mkswap "$DISK"`, "holds swap"},
		"a partition table":       {partition, "partition table"},
		"data on the OS disk":     {`mkdir -p "$ROOT/var/lib/etcddisk/member"`, `holds "member"`},
		"the label is another's":  {`mkdir "$ROOT/dev/disk/by-label"; touch "$ROOT/dev/sdd"; ln -s ../../sdd "$ROOT/dev/disk/by-label/etcd_disk"`, "sdd is labelled"},
		"another disk is mounted": {`mkdir -p "$ROOT/proc/self"; echo /dev/sda1 /var/lib/etcddisk ext4 >"$ROOT/proc/self/mounts"`, "/dev/sda1 is mounted"},
	} {
		t.Run(name, func(t *testing.T) {
			m := withDisk(t, c.prepare)
			before := m.read(lun0)
			if c.refusal == "" {
				m.wantChange(etcdDisk, "")
			} else {
				m.wantFailure(etcdDisk, failure.EtcdDiskInUse, c.refusal)
			}
			if m.read(lun0) != before {
				t.Error("the disk was written")
			}
		})
	}
}

func TestADiskThatCannotBeReadIsNotBlank(t *testing.T) {
	withDisk(t, `truncate -s 0 "$DISK"`).wantFailure(etcdDisk, failure.EtcdDiskFailed, "EOF")
}

func TestAnNVMeDiskIsFoundWithoutLinks(t *testing.T) {
	withDisk(t, `cd "$ROOT"; mv "$DISK" dev/nvme0n2; touch dev/nvme0n1 dev/nvme1n1
		disk() { mkdir -p sys/block/$1/device; echo $2 >sys/block/$1/nsid; echo "$3   " >sys/block/$1/device/model; }
		disk nvme0n1 1 'MSFT NVMe Accelerator v1.0'; disk nvme0n2 2 'MSFT NVMe Accelerator v1.0'; disk nvme1n1 2 'Microsoft NVMe Direct Disk v2'`,
	).wantChange(etcdDisk, "format /dev/nvme0n2")
}
