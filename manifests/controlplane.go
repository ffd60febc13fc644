package manifests

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"keelson/agent/config"
	"keelson/agent/encryption"
	"keelson/agent/etcd"
	"keelson/certs"
)

const (
	// apiServerFolder holds the files that a flag of the user's can replace, apart from where they may put theirs.
	apiServerFolder = KubernetesFolder + "/keelson"
	apiServerField  = "controlPlane.apiServerFlags"
)

func served(leaf string, port int, flags config.Flags) config.Flags {
	maps.Copy(flags, config.Flags{
		"--secure-port":          strconv.Itoa(port),
		"--tls-cert-file":        CertFile(leaf),
		"--tls-private-key-file": KeyFile(leaf),
		"--tls-min-version":      "VersionTLS12",
		"--profiling":            "false",
	})
	return flags
}

// APIServerComponent is the API server.
func (n Node) APIServerComponent() ControlPlaneComponent {
	flags := served(certs.APIServer, config.APIPort, config.Flags{
		"--advertise-address":                  n.Addresses[0].String(),
		"--service-cluster-ip-range":           commas(n.Network.ServiceCIDRs),
		"--allow-privileged":                   "true",
		"--authentication-config":              AuthenticationFile,
		"--authorization-mode":                 "Node,RBAC",
		"--client-ca-file":                     ClusterCAFile,
		"--enable-admission-plugins":           "ExtendedResourceToleration",
		"--enable-bootstrap-token-auth":        "true",
		"--etcd-servers":                       LoopbackURL(etcd.ClientPort),
		"--etcd-cafile":                        EtcdCAFile,
		"--etcd-certfile":                      CertFile(certs.EtcdClient),
		"--etcd-keyfile":                       KeyFile(certs.EtcdClient),
		"--kubelet-certificate-authority":      ClusterCAFile,
		"--kubelet-client-certificate":         CertFile(certs.APIServerKubelet),
		"--kubelet-client-key":                 KeyFile(certs.APIServerKubelet),
		"--kubelet-preferred-address-types":    "InternalIP",
		"--service-account-issuer":             "https://kubernetes.default.svc." + n.Network.Domain,
		"--service-account-key-file":           ServiceAccountPublicKeyFile,
		"--service-account-signing-key-file":   ServiceAccountKeyFile,
		"--proxy-client-cert-file":             CertFile(certs.FrontProxy),
		"--proxy-client-key-file":              KeyFile(certs.FrontProxy),
		"--requestheader-client-ca-file":       FrontProxyCAFile,
		"--requestheader-allowed-names":        certs.FrontProxyUser,
		"--requestheader-username-headers":     "X-Remote-User",
		"--requestheader-group-headers":        "X-Remote-Group",
		"--requestheader-extra-headers-prefix": "X-Remote-Extra-",
		// Without this it waits a minute for watches to end, and a restart is a minute's outage.
		"--shutdown-watch-termination-grace-period": "2s",
		// It dials the pods of webhooks and aggregated APIs itself, and so needs no kube-proxy for them.
		"--enable-aggregator-routing":     "true",
		"--admission-control-config-file": AdmissionFile,
	})
	if n.ControlPlane.Count > 1 {
		// It serves on, saying that it is not ready, until the load balancers' probes have taken it out.
		flags["--shutdown-delay-duration"] = "15s"
	} else {
		// It would wait for any open stream, such as a followed log, with its port already closed.
		// One of several may: its callers then move to another without the 429 that this sends them.
		flags["--shutdown-send-retry-after"] = "true"
	}
	maps.Copy(flags, n.auditFlags())
	if encryption.KeysOf(n.Node).Any() {
		flags[config.EncryptionFlag] = EncryptionFile
	}
	c := command(APIServer, flags, n.ControlPlane.APIServerFlags, apiServerField)
	maps.DeleteFunc(c.Flags, func(flag, _ string) bool { return strings.HasPrefix(flag, oidcPrefix) })
	// Without NodeRestriction a worker's certificate could change any node.
	c.include("--enable-admission-plugins", "NodeRestriction")
	// Only an issuer's keys are worth a proxy between the API server and all that it dials.
	issuers, _ := n.issuers()
	return ControlPlaneComponent{
		ReachesOut: len(issuers) > 0,
		Command:    c, Port: config.APIPort, LivePath: "/livez", ReadyPath: "/readyz", cpuRequest: "250m", memoryRequest: "256Mi", Disruptive: true,
	}
}

// include adds an item to a flag's list, unless the user's value has it.
func (c Command) include(flag, item string) {
	if items := strings.FieldsFunc(c.Flags[flag], func(r rune) bool { return r == ',' }); !slices.Contains(items, item) {
		c.Flags[flag] = strings.Join(append(items, item), ",")
	}
}

func controller(leaf string, port int, flags config.Flags) config.Flags {
	maps.Copy(flags, config.Flags{
		"--bind-address":              "127.0.0.1",
		"--kubeconfig":                KubeconfigFile(leaf),
		"--authentication-kubeconfig": KubeconfigFile(leaf),
		"--authorization-kubeconfig":  KubeconfigFile(leaf),
		"--leader-elect":              "true",
	})
	return served(leaf, port, flags)
}

// ownController may start before the API server has made the last of its roles. So it is
// given the clients' authority, which it would otherwise have to read from the API at once.
func ownController(leaf string, port int, flags config.Flags) config.Flags {
	flags["--client-ca-file"], flags["--authentication-skip-lookup"] = ClusterCAFile, "true"
	return controller(leaf, port, flags)
}

// ControllerManagerComponent is the controller manager.
func (n Node) ControllerManagerComponent() ControlPlaneComponent {
	const port = 10257
	flags := ownController(certs.ControllerManager, port, config.Flags{
		"--cluster-name":                     n.Cluster.Name,
		"--service-cluster-ip-range":         commas(n.Network.ServiceCIDRs),
		"--cluster-signing-cert-file":        SignerFile,
		"--cluster-signing-key-file":         ClusterCAKeyFile,
		"--root-ca-file":                     ClusterCAFile,
		"--service-account-private-key-file": ServiceAccountKeyFile,
		"--use-service-account-credentials":  "true",
		"--terminated-pod-gc-threshold":      "5000",
		// At each start, one client fetches every controller's account and token. With the default
		// burst of 30 that takes two seconds longer. The lasting rate stays at its default.
		"--kube-api-burst": "100",
		// A pod that starts changes twice within moments: it gets its address, and then is ready. Told of
		// the first alone, kube-proxy would write its rules, and rest for a second before it wrote them again.
		"--endpointslice-updates-batch-period": "100ms",
	})
	maps.Copy(flags, n.podRangeFlags())
	maps.Copy(flags, n.cloudControllerManagerFlags())
	return ControlPlaneComponent{
		Command: command(ControllerManager, flags, n.ControlPlane.ControllerManagerFlags, "controlPlane.controllerManagerFlags"),
		Port:    port, LivePath: "/healthz", ReadyPath: "/healthz", cpuRequest: "200m", memoryRequest: "128Mi",
	}
}

// SchedulerComponent is the scheduler.
func (n Node) SchedulerComponent() ControlPlaneComponent {
	const port = 10259
	return ControlPlaneComponent{
		Command: command(Scheduler, ownController(certs.Scheduler, port, config.Flags{}), n.ControlPlane.SchedulerFlags, "controlPlane.schedulerFlags"),
		Port:    port, LivePath: "/livez", ReadyPath: "/readyz", cpuRequest: "100m", memoryRequest: "64Mi",
	}
}
