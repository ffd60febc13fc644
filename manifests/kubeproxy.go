package manifests

import (
	"crypto/sha256"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	proxyv1 "k8s.io/kube-proxy/config/v1alpha1"

	"keelson/agent/config"
	"keelson/agent/kube"
)

var linuxOnly = map[string]string{corev1.LabelOSStable: "linux"}

// kubeProxyAddon runs kube-proxy on every Linux node.
func (n Node) kubeProxyAddon(s Settings) []kube.Object {
	const folder, credentials = "/var/lib/kube-proxy", "/var/run/secrets/kubernetes.io/serviceaccount"
	settings := proxyv1.KubeProxyConfiguration{
		TypeMeta:    kind(proxyv1.SchemeGroupVersion.String(), "KubeProxyConfiguration"),
		Mode:        proxyv1.ProxyMode(n.Network.ProxyMode),
		ClusterCIDR: commas(n.Network.PodCIDRs),
		Conntrack:   proxyv1.KubeProxyConntrackConfiguration{MaxPerCore: new(int32(0))}, // the agent sets the limit
	}
	n.detectLocalTraffic(&settings)
	const metrics = "metrics-bind-address"
	if settings.MetricsBindAddress = s.Text(metrics, ""); settings.MetricsBindAddress != "" {
		_, notAddress := netip.ParseAddr(settings.MetricsBindAddress)
		if _, err := netip.ParseAddrPort(settings.MetricsBindAddress); err != nil && notAddress != nil {
			s.Refuse(metrics, "must be an address, with or without a port, such as 0.0.0.0:10249")
		}
	}
	settings.ClientConnection.Kubeconfig = folder + "/kubeconfig"
	files := map[string]string{
		"config.yaml": string(YAML(settings)),
		// It cannot use the API's Service, which is its own work.
		"kubeconfig": string(kubeconfig(n.Cluster.Name, httpsURL(n.Cluster.APIServer, config.APIPort), credentials+"/ca.crt",
			clientcmd.AuthInfo{TokenFile: credentials + "/token"})),
	}
	pod := corev1.PodSpec{
		ServiceAccountName: KubeProxy, HostNetwork: true, PriorityClassName: "system-node-critical", NodeSelector: linuxOnly,
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Containers: []corev1.Container{{
			Name: KubeProxy, Image: Image(n.Node, KubeProxy), ImagePullPolicy: corev1.PullIfNotPresent,
			Command:         []string{KubeProxy, "--config=" + folder + "/config.yaml", "--hostname-override=$(NODE_NAME)"},
			Env:             []corev1.EnvVar{nodeNameIn("NODE_NAME")},
			Resources:       requests("100m", "32Mi"),
			SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
			VolumeMounts: []corev1.VolumeMount{
				{Name: KubeProxy, MountPath: folder, ReadOnly: true},
				{Name: "xtables-lock", MountPath: "/run/xtables.lock"},
				{Name: "modules", MountPath: "/lib/modules", ReadOnly: true},
			},
		}},
		Volumes: []corev1.Volume{
			configMapVolume(KubeProxy),
			hostPath("xtables-lock", "/run/xtables.lock", corev1.HostPathFileOrCreate),
			hostPath("modules", "/lib/modules", corev1.HostPathDirectoryOrCreate),
		},
	}
	daemons := daemonSet(KubeProxy, pod)
	// New settings replace the pods one at a time, through this annotation.
	daemons.Spec.Template.Annotations = map[string]string{"keelson.io/settings": fmt.Sprintf("%.8x", sha256.Sum256([]byte(files["config.yaml"]+files["kubeconfig"])))}
	return []kube.Object{
		serviceAccount(KubeProxy),
		binding(KubeProxy, "system:node-proxier", account(KubeProxy)),
		configMap(KubeProxy, files),
		daemons,
	}
}
