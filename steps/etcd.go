package steps

import (
	"context"
	"net/netip"

	"keelson/agent/azure"
	"keelson/agent/config"
	"keelson/agent/encryption"
	"keelson/agent/etcd"
	"keelson/agent/etcd/membership"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
)

// EtcdMaster returns a master as one of etcd's members, for the commands that do not provision.
func EtcdMaster(n *config.Node, facts host.Facts) (*etcd.Master, error) {
	var k keys
	if problems := k.read(n); problems != nil {
		return nil, failure.ConfigInvalid.Wrap(problems)
	}
	return etcdMaster(n, facts, k), nil
}

func etcdMaster(n *config.Node, facts host.Facts, k keys) *etcd.Master {
	m := &etcd.Master{
		Self: membership.Master{Name: facts.Name, Address: facts.Addresses[0]}, Count: n.ControlPlane.Count, Addresses: n.ControlPlane.Addresses,
		Azure: azure.For(n, facts.OnAzure), Authority: k.authorities[certs.EtcdCA], Trusted: []byte(n.TrustedEtcdCA()),
	}
	if m.Count == 1 && !n.InScaleSet() { // a lone master is wherever it is
		m.Addresses = []netip.Addr{m.Self.Address}
	} else if len(m.Addresses) == 0 {
		m.Addresses = nil
	}
	return m
}

// etcd runs under systemd, so that it starts beside containerd and the kubelet
// rather than after them.
func (p *planner) etcd() {
	before := needs("certificates", "agent")
	if lun := p.ControlPlane.Etcd.DiskLUN; lun != nil {
		disk := resource.DataDisk{LUN: *lun, Label: manifests.EtcdDiskLabel, MountPoint: etcd.DataFolder}
		mount := resource.Unit{Name: manifests.EtcdMountUnit, Fails: failure.EtcdDiskFailed, NoRestart: true}
		p.step("etcd.disk", nil, append([]plan.Resource{disk}, p.service(mount, manifests.EtcdMount())...)...)
		before = append(before, "etcd.disk")
	}

	// Other masters may be waiting to hear from this one, so it answers before it has etcd itself.
	p.step("etcd.answer", before, append([]plan.Resource{
		resource.Folder{Path: etcd.DataFolder, Access: host.Access{Mode: 0o700, Owner: etcd.User}},
		resource.UnitFile(manifests.AnswerUnit, p.AnswerService()),
	}, p.service(resource.Unit{Name: manifests.AnswerSocketUnit, Fails: failure.UnitFailed, NoRestart: true}, manifests.AnswerSocket())...)...)

	master := etcdMaster(p.Node.Node, p.facts, p.keys)
	master.Azure, p.master = p.azure, master
	if master.Count == 1 && !p.InScaleSet() && p.restore == nil && !encryption.KeysOf(p.Node.Node).Any() {
		p.founding = &resource.LoneFounding{}
	}
	member := resource.EtcdMember{Master: master, Restore: p.restore, Founding: p.founding, Unit: resource.Unit{
		Name: manifests.EtcdUnit, Systemd: p.systemd, Fails: failure.EtcdFailed,
		Names: append(p.command(p.EtcdCommand()), uses(manifests.EtcdUnit, manifests.Program(manifests.Etcd))...),
	}}
	p.step("etcd", p.planned("etcd.answer", "download.etcd", "pod-addresses", "host.reboot"),
		resource.UnitFile(manifests.EtcdUnit, p.EtcdService()), resource.Enabled{Unit: manifests.EtcdUnit}, member, resource.FoundingRecord{Master: master, Founding: p.founding})
	if p.founding != nil {
		p.step("etcd.founding", needs("etcd"), p.founding)
	}

	p.step("etcd.snapshots", needs("etcd"), append([]plan.Resource{
		resource.Folder{Path: etcd.SnapshotFolder, Access: host.Access{Mode: 0o700}},
		resource.UnitFile(manifests.SnapshotUnit, manifests.SnapshotService()),
	}, p.service(resource.Unit{Name: manifests.SnapshotTimer, Fails: failure.UnitFailed}, p.SnapshotSchedule())...)...)

	if p.restore == nil { // a restore ends whatever the other masters were doing
		p.safeguard(master)
		p.turn = &etcd.Turn{
			Master: master, Config: p.made().Config, EtcdProgram: member.Spec().Name,
			Manifest: manifestOf(manifests.APIServer),
			APIReady: func(ctx context.Context, address netip.Addr) error {
				return (&kube.Client{Server: etcd.URL(address, config.APIPort), CAFile: manifests.ClusterCAFile}).Healthy(ctx, "/readyz")
			},
		}
	}
}
