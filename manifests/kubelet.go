package manifests

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"

	"keelson/agent/config"
	"keelson/certs"
	"keelson/manifests/versions"
)

// The kubelet's paths and its health endpoint.
const (
	KubeletFolder           = "/var/lib/kubelet"
	KubeletConfigFile       = KubeletFolder + "/config.yaml"
	KubeletKubeconfigFile   = KubeletFolder + "/kubeconfig"
	BootstrapKubeconfigFile = KubeletFolder + "/bootstrap-kubeconfig"
	BootstrapTokenFile      = KubeletFolder + "/bootstrap-token"
	// KubeletClientFile is the certificate and key that a worker's kubelet obtains and renews.
	KubeletClientFile = KubeletKeyFolder + "/kubelet-client-current.pem"
	KubeletHealthURL  = "http://127.0.0.1:10248"
)

// KubeletCommand is the kubelet's flags. They win over its config file.
func (n Node) KubeletCommand() Command {
	flags := config.Flags{
		"--config":            n.native(KubeletConfigFile),
		"--kubeconfig":        n.native(KubeletKubeconfigFile),
		"--hostname-override": n.Name,
		"--node-ip":           commas(n.Addresses),
	}
	if n.Role == config.Worker {
		flags["--bootstrap-kubeconfig"] = n.native(BootstrapKubeconfigFile)
	}
	maps.Copy(flags, n.cloudKubeletFlags())
	maps.Copy(flags, n.windowsKubeletFlags())
	var pairs []string
	labels := n.labels()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	if pairs != nil {
		flags["--node-labels"] = strings.Join(pairs, ",")
	}
	return n.own(command(Kubelet, flags, n.Kubelet.Flags, "kubelet.flags"))
}

var notInALabel = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// labels are the config's, and the resource group's name, which is known only at
// deployment and may hold what a label cannot.
func (n Node) labels() map[string]string {
	labels := map[string]string{}
	if n.Azure != nil && n.Azure.ResourceGroup != "" {
		group := notInALabel.ReplaceAllString(n.Azure.ResourceGroup, "-")
		labels["kubernetes.azure.com/cluster"] = strings.Trim(group[:min(len(group), 63)], "-_.")
	}
	maps.Copy(labels, n.Kubelet.Labels)
	return labels
}

// KubeletConfig is the kubelet's config file.
func (n Node) KubeletConfig() []byte {
	c := kubeletv1.KubeletConfiguration{
		TypeMeta: metav1.TypeMeta{APIVersion: kubeletv1.SchemeGroupVersion.String(), Kind: "KubeletConfiguration"},
		Authentication: kubeletv1.KubeletAuthentication{
			X509:      kubeletv1.KubeletX509Authentication{ClientCAFile: n.native(ClusterCAFile)},
			Webhook:   kubeletv1.KubeletWebhookAuthentication{Enabled: new(true)},
			Anonymous: kubeletv1.KubeletAnonymousAuthentication{Enabled: new(false)},
		},
		Authorization:            kubeletv1.KubeletAuthorization{Mode: kubeletv1.KubeletAuthorizationModeWebhook},
		CgroupDriver:             cgroupDriver,
		ContainerRuntimeEndpoint: ContainerdEndpoint,
		StaticPodPath:            n.native(StaticPodFolder),
		ClusterDNS:               []string{n.Network.DNSServiceIP.String()},
		ClusterDomain:            n.Network.Domain,
		ResolverConfig:           &n.ResolvConf,
		RuntimeRequestTimeout:    metav1.Duration{Duration: 15 * time.Minute},
		SerializeImagePulls:      new(false),
		SeccompDefault:           new(true),
		KubeReservedCgroup:       n.reservedCgroup(),
		EvictionHard:             map[string]string{"memory.available": "750Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
	}
	if n.Role == config.Master {
		c.TLSCertFile, c.TLSPrivateKeyFile = CertFile(certs.KubeletServer), KeyFile(certs.KubeletServer)
	} else {
		c.RotateCertificates, c.ServerTLSBootstrap = true, true
	}
	if n.System.ContainerdFolder != "" { // which may be a disk of its own
		c.EvictionHard["imagefs.available"] = "10%"
	}
	if n.Container { // any swap, and the cgroup version, are the real machine's
		c.FailSwapOn, c.FailCgroupV1 = new(false), new(false)
	}
	for _, taint := range n.Kubelet.Taints {
		key, value, effect := config.SplitTaint(taint)
		c.RegisterWithTaints = append(c.RegisterWithTaints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	if n.OnWindows() {
		return windowsKubeletConfig(c)
	}
	return YAML(c)
}

// KubeletService is the kubelet's unit. It wants the others and does not require
// them, so that restarting one of them leaves it running. device is the node's interface.
func (n Node) KubeletService(device string) []byte {
	others := "network-online.target " + ContainerdUnit + " " + NetworkUnit
	service := slices.Concat(n.outboundService(), n.slice(), n.mtuAtBoot(device)) // its credential provider inherits the route
	if n.SwapOff() {
		// Whatever switches swap on at boot (fstab, cloud-init, the guest agent), this undoes it.
		service = append(service, "ExecStartPre=-"+Swapoff+" -a")
	}
	return daemon("notify",
		[]string{"Description=kubelet", "Wants=" + others, "After=" + others + " swap.target"},
		append(service, execStart(Program(Kubelet), n.KubeletCommand().Args())))
}

// SwapOff reports whether swap must be off. A user keeps it by telling the kubelet to accept it.
func (n Node) SwapOff() bool {
	return !n.Container && !n.KubeletCommand().isFalse("--fail-swap-on")
}

// RefusesCgroupV1 reports whether the kubelet would not start on a host with cgroup v1.
func (n Node) RefusesCgroupV1() bool {
	return versions.Compare(versions.Minor(n.Versions.Kubernetes), "1.35") >= 0 && !n.Container && !n.KubeletCommand().isFalse("--fail-cgroupv1")
}

// NodeObject is the part of this node's Node that Keelson keeps in step with the
// config: the kubelet sets labels only when it first registers.
func (n Node) NodeObject() *corev1.Node {
	labels := n.labels()
	if n.Role == config.Master {
		labels[controlPlaneRole] = ""
	}
	return &corev1.Node{TypeMeta: kind("v1", "Node"), ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels}}
}
