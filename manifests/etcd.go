package manifests

import (
	"keelson/agent/config"
	"keelson/certs"
)

// etcd's place on a master.
const (
	EtcdUser       = "etcd"
	EtcdFolder     = "/var/lib/etcddisk"
	EtcdDiskLabel  = "etcd_disk"
	EtcdClientPort = 2379
	etcdPeerPort   = 2380
)

// EtcdCommand is etcd's flags. etcd ignores the initial ones once it has data.
func (n Node) EtcdCommand() Command {
	address := n.Addresses[0].String()
	client, peer := httpsURL(address, EtcdClientPort), httpsURL(address, etcdPeerPort)
	return command(Etcd, config.Flags{
		"--name":                        n.Name,
		"--data-dir":                    EtcdFolder,
		"--listen-client-urls":          LoopbackURL(EtcdClientPort) + "," + client,
		"--advertise-client-urls":       client,
		"--listen-peer-urls":            peer,
		"--initial-advertise-peer-urls": peer,
		"--initial-cluster":             n.Name + "=" + peer,
		"--initial-cluster-state":       "new",
		"--initial-cluster-token":       "k8s-etcd-cluster",
		"--listen-metrics-urls":         "http://127.0.0.1:2480",
		"--client-cert-auth":            "true",
		"--trusted-ca-file":             EtcdCAFile,
		"--cert-file":                   CertFile(certs.EtcdServer),
		"--key-file":                    KeyFile(certs.EtcdServer),
		"--peer-client-cert-auth":       "true",
		"--peer-trusted-ca-file":        EtcdCAFile,
		"--peer-cert-file":              CertFile(certs.EtcdPeer),
		"--peer-key-file":               KeyFile(certs.EtcdPeer),
		// The API server serves lists from its cache only as fresh as these notices.
		"--watch-progress-notify-interval": "5s",
	}, n.ControlPlane.Etcd.Flags, "controlPlane.etcd.flags")
}

// EtcdService is etcd's unit. With a data disk it never starts without the mount,
// since it would then found an empty cluster on the OS disk.
func (n Node) EtcdService() []byte {
	about := []string{"Description=etcd", "Wants=network-online.target", "After=network-online.target"}
	if n.ControlPlane.Etcd.DiskLUN != nil {
		about = append(about, "Requires="+EtcdMountUnit, "After="+EtcdMountUnit)
	}
	return daemon(about, []string{
		execStart(Program(Etcd), n.EtcdCommand().Args()),
		"User=" + EtcdUser, "NoNewPrivileges=yes", "LimitNOFILE=65536", "OOMScoreAdjust=-999",
		"TimeoutStartSec=infinity", // replaying a large log takes as long as it takes
	})
}

// EtcdMount mounts etcd's disk by label, because device letters move between boots.
// With nofail, a lost disk stops etcd and not the boot.
func EtcdMount() []byte {
	return unitFile(
		section("Unit", "Description=etcd's disk"),
		section("Mount", "What=/dev/disk/by-label/"+EtcdDiskLabel, "Where="+EtcdFolder, "Type=ext4", "Options=noatime,nofail"))
}
