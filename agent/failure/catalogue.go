package failure

import (
	"cmp"
	"slices"
)

var catalogue []Kind

func define(id string, exit int, cause, remedy string) Kind {
	kind := Kind{id, exit, cause, remedy}
	catalogue = append(catalogue, kind)
	return kind
}

// Catalogue returns every kind, by exit code.
func Catalogue() []Kind {
	return slices.SortedStableFunc(slices.Values(catalogue), func(a, b Kind) int { return cmp.Compare(a.Exit, b.Exit) })
}

// The run itself. Exit 1 is a bug and 2 is bad input; the other numbers keep the
// meanings that aks-engine and AKS gave them, and 200 up are Keelson's own.
var (
	Bug = define("bug", 1,
		"the agent met an error that it does not know",
		"report it with the log, which holds no secrets")
	Usage = define("usage", 2,
		"the command line is not valid",
		"see the command's --help")
	ConfigInvalid = define("config-invalid", 2,
		"the node config is not valid",
		"correct each field, or correct the model and generate the config again; nothing on this host has changed")
	ConfigUnreadable = define("config-unreadable", 2,
		"the node config cannot be read",
		"give --config one of the files in a generated folder's nodes/, as a user who may read it")
	Unsupported = define("feature-unsupported", 2,
		"the node config asks for something that this agent cannot provision",
		"generate the config again with this release's keelson; if it is still refused, choose otherwise in the model; nothing on this host has changed")
	NotRoot = define("not-root", 2,
		"this command needs root",
		"run it with sudo; provision --dry-run works without")
	HostUnsupported = define("host-unsupported", 2,
		"this machine cannot be a node",
		"use Linux with systemd on amd64 or arm64, or Windows Server 2022 or 2025, as the config says; --dry-run and --root work anywhere")
	HostIdentity = define("host-identity", 2,
		"the node's name or address cannot be taken from this host",
		"give it with --node-name or --node-ip")
	HostTaken = define("host-taken", 2,
		"this host already belongs to another tool, role or cluster",
		"use the config that made this node, or a fresh machine; nothing on this host has changed")
	HostPathMissing = define("host-path-missing", 6,
		"a path that the config expects of the image is missing",
		"add it to the image, or remove it from hostPaths and from the flags that name it")
	Locked = define("locked", 200,
		"another run of the agent has not finished",
		"let it finish, then run again")
	Interrupted = define("interrupted", 201,
		"a signal stopped the run",
		"run again: the next run finishes the work")
	Deadline = define("deadline", 202,
		"the run was still working when its time ran out",
		"run again with a longer --timeout: finished work is kept")
)

// The host.
var (
	UnitFailed = define("unit-failed", 4,
		"systemd did not start a unit",
		"see the evidence, and systemctl status of the unit")
	ProgramMissing = define("program-missing", 9,
		"a program that the node needs is missing and could not be installed",
		"add its package to the image, or let the node reach its package repository")
	ModuleFailed = define("module-failed", 49,
		"a kernel module could not be loaded",
		"use a kernel that has the module; on Ubuntu it may be in linux-modules-extra")
	SysctlFailed = define("sysctl-failed", 103,
		"a kernel setting could not be made",
		"check its name and value under sysctls in the config")
	FileFailed = define("file-failed", 112,
		"a file or its owner could not be set up",
		"check that this user may write at the path in the evidence, and that nothing is in the way")
	// The extension's script ends with this one, as it runs the hooks.
	HookFailed = define("hook-failed", 110,
		"a pre- or post-provision script of the model failed",
		"correct the script that the evidence names")
	SwapOn = define("swap-on", 203,
		"swap could not be switched off, and the kubelet does not run with it",
		"free enough memory for swapoff -a to succeed, or remove swap from the image")
	DiskFull = define("disk-full", 204,
		"a disk is full",
		"free space on the disk that holds the path in the evidence, or make it larger")
	DiskReadOnly = define("disk-read-only", 204,
		"a filesystem is read-only",
		"look for disk errors with dmesg, repair the filesystem and mount it writable")
	AuthorityExpired = define("authority-expired", 205,
		"a certificate authority in the config has expired, by this host's clock",
		"correct the clock if it is wrong; otherwise run keelson rotate-certs --ca")
)

// Downloads and images.
var (
	DownloadFailed = define("download-failed", 31,
		"a program could not be downloaded",
		"let the node reach the URLs in the evidence, or set mirrors.artifacts")
	DigestMismatch = define("digest-mismatch", 31,
		"a download is not the file that was expected, and was not installed",
		"look for a mirror or proxy that alters files, and check the entry under digests")
	ArchiveInvalid = define("archive-invalid", 31,
		"a download does not hold the programs that it should",
		"give an archive laid out as the publisher's is")
	CNIDownloadFailed = define("cni-download-failed", 41,
		"the network plugins could not be downloaded",
		"let the node reach the URLs in the evidence, or set mirrors.artifacts")
	ImageNotFound = define("image-not-found", 35,
		"the registry does not have an image",
		"check the version and the entry under images, or copy the image to the mirror")
	ImagePullFailed = define("image-pull-failed", 35,
		"an image could not be pulled",
		"let the node reach the registry in the evidence, or set mirrors.registries")
)

// etcd's members and snapshots.
var (
	EtcdPeersSilent = define("etcd-peers-silent", 15,
		"this master is blank, and founds nothing until every other master has said that it is too",
		"provision the masters in the evidence, and let masters reach each other on ports 2379, 2380 and 2390")
	EtcdJoinBlocked = define("etcd-join-blocked", 15,
		"this master cannot take its place in etcd's cluster",
		"provision or delete the machine in the evidence; a member is never removed only because it is silent")
	EtcdQuorumLost = define("etcd-quorum-lost", 208,
		"etcd has no quorum",
		"bring back the masters that have data; if they are lost, run agent etcd restore latest on one master, then agent provision on the others")
	EtcdSplit = define("etcd-split", 208,
		"the masters have two different etcd clusters",
		"stop etcd on the masters of the one that is not wanted, then provision them one at a time: their data is set aside")
	EtcdRestoreRefused = define("etcd-restore-refused", 209,
		"restoring here could leave two clusters, so nothing was restored",
		"start or delete the masters in the evidence; or stop etcd on them for good, and add --force")
	EtcdRestoredAlready = define("etcd-restored-already", 209,
		"the cluster has been restored from this snapshot, and doing it again would discard what was written since",
		"nothing more is needed here; to go back to the snapshot again, add --force")
	EtcdFull = define("etcd-full", 211,
		"etcd has reached its quota, and takes no writes",
		"delete what fills it, run etcdctl compact, defrag and alarm disarm as docs/etcd.md shows, then run again")
	SnapshotInvalid = define("snapshot-invalid", 209,
		"the snapshot is missing or damaged, so nothing was restored",
		"choose another: agent etcd snapshots lists them")
	SnapshotFailed = define("snapshot-failed", 209,
		"no snapshot could be taken",
		"see agent etcd members, and journalctl -u etcd")
	TurnBlocked = define("turn-blocked", 210,
		"this master may not restart etcd or its API server now",
		"mend the master in the evidence and provision it, then provision this one")
)

// The components.
var (
	EtcdUnhealthy = define("etcd-unhealthy", 11,
		"etcd runs but does not report that it is healthy",
		"see journalctl -u etcd")
	EtcdDiskMissing = define("etcd-disk-missing", 13,
		"no disk is attached at etcd's LUN",
		"attach the data disk, or correct controlPlane.etcd.diskLUN")
	EtcdDiskInUse = define("etcd-disk-in-use", 13,
		"using the disk for etcd would destroy or hide data, so it was left alone",
		"attach the right disk; or, if what the evidence names is not needed, move or wipe it yourself")
	EtcdDiskFailed = define("etcd-disk-failed", 13,
		"etcd's disk could not be read, formatted or mounted",
		"see the evidence, and dmesg for disk errors")
	EtcdFailed = define("etcd-failed", 14,
		"etcd stops when it is started",
		"correct what its log says; see journalctl -u etcd")
	RuntimeFailed = define("containerd-failed", 24,
		"containerd stops when it is started, or does not answer",
		"correct what its log says; see journalctl -u containerd")
	ControlPlaneFailed = define("control-plane-failed", 30,
		"a control plane component stops when it is started",
		"correct what its log says; the whole log is under /var/log/pods")
	ControlPlaneNotReady = define("control-plane-not-ready", 30,
		"a control plane component has not become ready",
		"see its log under /var/log/pods, and journalctl -u kubelet")
	KubeletFailed = define("kubelet-failed", 34,
		"the kubelet stops when it is started, or does not answer",
		"correct what its log says; see journalctl -u kubelet")
	NodeNotRegistered = define("node-not-registered", 34,
		"the kubelet runs but has not registered this node",
		"see journalctl -u kubelet here, and kubectl get csr for a request that waits")
	PodRangeMissing = define("pod-range-missing", 41,
		"the cluster has not given this node a range of addresses for its pods",
		"check that a controller manager runs, and that network.podCIDRs has room for one more node")
	ObjectRejected = define("object-rejected", 36,
		"the API server did not accept an object",
		"correct what the evidence names; a field that cannot change needs the old object deleted first")
	AddonFailed = define("addon-failed", 36,
		"an addon does not run on this node",
		"correct what its log says; see kubectl -n kube-system get pods")
)

// The way to the API server, link by link.
var (
	APINameUnresolved = define("api-name-unresolved", 52,
		"the API server's name does not resolve on this node",
		"check cluster.apiServer, and that the VNET's DNS servers know or forward its zone")
	APIRefused = define("api-refused", 51,
		"nothing listens at the API server's address",
		"check that a master has been provisioned, and read its result")
	APIUnreachable = define("api-unreachable", 51,
		"the connection to the API server is dropped or cut",
		"check that the master is up, and the security rules, routes and firewalls on the way to it")
	APIUntrusted = define("api-untrusted", 51,
		"the API server's certificate is not from this cluster's authority",
		"use a config from the same generate run as the masters', and look for a proxy in between")
	APIWrongName = define("api-wrong-name", 51,
		"the API server's certificate is not for the name that this node dials",
		"add the name to controlPlane.names on the masters, or correct cluster.apiServer")
	APICertificateTime = define("api-certificate-time", 51,
		"the API server's certificate is expired or not yet valid, by this node's clock",
		"correct the clock that is wrong, or run agent provision on the master to renew the certificate")
	APIUnauthorized = define("api-unauthorized", 51,
		"the API server rejects this node's token or certificate",
		"make bootstrapToken match the pool's entry in the masters' config, and provision the masters first")
)
