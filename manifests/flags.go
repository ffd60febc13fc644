package manifests

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"keelson/agent/config"
	"keelson/agent/input"
)

// The components that take flags.
const (
	Kubelet           = "kubelet"
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// A Command is a component's flags: Keelson's, and over them the user's.
type Command struct {
	Component string
	Flags     config.Flags
	// fields says where in the node config each of the user's flags stands.
	fields map[string]string
	// onWindows says how its paths are written.
	onWindows bool
}

func command(component string, ours, theirs config.Flags, field string) Command {
	c := Command{Component: component, Flags: ours, fields: map[string]string{}}
	for _, written := range slices.Sorted(maps.Keys(theirs)) {
		c.fields[config.CanonicalFlag(written)] = input.Join(field, written)
		if OwnedFlag(component, written) == "" {
			c.Flags[config.CanonicalFlag(written)] = theirs[written]
		}
	}
	return c
}

// own marks a command as one that runs on this node's system.
func (n Node) own(c Command) Command {
	c.onWindows = n.OnWindows()
	return c
}

// isFalse reports whether a flag is set to false, in any form that the components take.
func (c Command) isFalse(flag string) bool {
	on, err := strconv.ParseBool(c.Flags[flag])
	return err == nil && !on
}

// Args returns the flags in order, one argument each.
func (c Command) Args() []string {
	var args []string
	for _, flag := range slices.Sorted(maps.Keys(c.Flags)) {
		args = append(args, flag+"="+c.Flags[flag])
	}
	return args
}

// Problems lists the user's flags that only Keelson may set.
func (c Command) Problems() input.Problems {
	var problems input.Problems
	for _, flag := range slices.Sorted(maps.Keys(c.fields)) {
		if reason := OwnedFlag(c.Component, flag); reason != "" {
			problems.Add(c.fields[flag], "cannot be set: %s", reason)
		}
	}
	return problems
}

// OwnedFlag returns why a user may not set a flag, or "" if they may.
func OwnedFlag(component, flag string) (reason string) {
	name := " " + strings.TrimPrefix(config.CanonicalFlag(flag), "--") + " "
	for _, group := range owned[component] {
		if strings.Contains(" "+group.flags+" ", name) {
			return group.reason
		}
	}
	return ""
}

const (
	ownFiles   = "Keelson makes the file that it names"
	ownHost    = "it comes from the host's own name and addresses"
	ownNetwork = "it follows from the cluster's network settings"
	ownAccess  = "Keelson's access rules depend on it"
	ownHealth  = "Keelson's health checks depend on it"
)

var owned = map[string][]struct{ reason, flags string }{
	Kubelet: {
		{ownFiles, "config kubeconfig bootstrap-kubeconfig client-ca-file tls-cert-file tls-private-key-file cert-dir root-dir pod-manifest-path"},
		{ownHost, "hostname-override node-ip"},
		{ownAccess, "anonymous-auth authorization-mode rotate-certificates register-node"},
		{ownHealth, "healthz-port healthz-bind-address"},
		{"it must agree with containerd, which Keelson sets up", "cgroup-driver container-runtime-endpoint"},
		{"the agent runs it as a service", "windows-service"},
		{"give them as labels (customNodeLabels in a model)", "node-labels"},
	},
	APIServer: {
		{ownFiles, "client-ca-file tls-cert-file tls-private-key-file kubelet-client-certificate kubelet-client-key etcd-cafile etcd-certfile etcd-keyfile " +
			"service-account-key-file service-account-signing-key-file requestheader-client-ca-file proxy-client-cert-file proxy-client-key-file authentication-config"},
		{ownHost, "advertise-address bind-address secure-port etcd-servers"},
		{ownNetwork, "service-cluster-ip-range"},
		{ownAccess, "anonymous-auth authorization-mode authorization-config enable-bootstrap-token-auth allow-privileged requestheader-allowed-names"},
	},
	ControllerManager: {
		{ownFiles, "kubeconfig authentication-kubeconfig authorization-kubeconfig tls-cert-file tls-private-key-file root-ca-file " +
			"cluster-signing-cert-file cluster-signing-key-file service-account-private-key-file"},
		{ownNetwork, "cluster-cidr service-cluster-ip-range allocate-node-cidrs"},
		{ownAccess, "use-service-account-credentials"},
		{ownHealth, "secure-port"},
	},
	Scheduler: {
		{ownFiles, "kubeconfig authentication-kubeconfig authorization-kubeconfig tls-cert-file tls-private-key-file"},
		{ownHealth, "secure-port"},
	},
	CloudController: {
		{ownFiles, "kubeconfig authentication-kubeconfig authorization-kubeconfig tls-cert-file tls-private-key-file cloud-config"},
		{ownNetwork, "cluster-cidr allocate-node-cidrs configure-cloud-routes"},
		{"the template names the load balancer's pool after the cluster", "cluster-name"},
		{ownAccess, "use-service-account-credentials leader-elect-resource-name leader-elect-resource-namespace"},
		{ownHealth, "secure-port"},
	},
	Etcd: {
		{ownFiles, "config-file data-dir wal-dir cert-file key-file trusted-ca-file peer-cert-file peer-key-file peer-trusted-ca-file"},
		{ownHost, "name listen-client-urls advertise-client-urls listen-peer-urls initial-advertise-peer-urls"},
		{ownAccess, "client-cert-auth peer-client-cert-auth"},
		{"Keelson decides who is a member", "initial-cluster initial-cluster-state initial-cluster-token force-new-cluster"},
	},
}
