package steps

import (
	"context"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/certs"
	"keelson/manifests"
)

// etcd runs under systemd, so that it starts beside containerd and the kubelet
// rather than after them.
func (p *planner) etcd() {
	before := needs("certificates", "download.etcd")
	if lun := p.ControlPlane.Etcd.DiskLUN; lun != nil {
		disk := resource.DataDisk{LUN: *lun, Label: manifests.EtcdDiskLabel, MountPoint: manifests.EtcdFolder}
		mount := resource.Unit{Name: manifests.EtcdMountUnit, Fails: failure.EtcdDiskFailed, NoRestart: true}
		p.step("etcd.disk", nil, append([]plan.Resource{disk}, p.service(mount, manifests.EtcdMount())...)...)
		before = append(before, "etcd.disk")
	}

	client := p.client(manifests.LoopbackURL(manifests.EtcdClientPort), manifests.EtcdCAFile, certs.EtcdClient)
	data := resource.Folder{Path: manifests.EtcdFolder, Access: host.Access{Mode: 0o700, Owner: manifests.EtcdUser}}
	p.step("etcd", before, append([]plan.Resource{data}, p.service(resource.Unit{
		Name: manifests.EtcdUnit, Fails: failure.EtcdFailed,
		Names: append(p.command(p.EtcdCommand()), uses(manifests.EtcdUnit, manifests.Program(manifests.Etcd))...),
		Healthy: func(ctx context.Context) error {
			return wait.Transient(failure.EtcdUnhealthy.Wrap(client.Healthy(ctx, "/health")))
		},
	}, p.EtcdService())...)...)
}
