package manifests

import (
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"keelson/agent/config"
	"keelson/agent/kube"
)

// PolicyTraceFile is on a node for as long as it may have kube-router's rules.
const PolicyTraceFile = "/var/lib/keelson/network-policy"

// PolicyLabels are those of kube-router's pods.
func PolicyLabels() map[string]string { return map[string]string{"k8s-app": config.NetworkPolicyAddon} }

// networkPolicyAddon runs kube-router on every Linux node, as a firewall and nothing else.
func (n Node) networkPolicyAddon(Settings) []kube.Object {
	if !n.Network.Policy {
		return nil
	}
	const name, healthPort = config.NetworkPolicyAddon, 20244
	has := func(family string) string {
		return strconv.FormatBool(slices.ContainsFunc(n.Network.PodCIDRs, func(r netip.Prefix) bool { return ipFamily(r.Addr()) == family }))
	}
	nodePorts, _ := n.ControlPlane.APIServerFlags.Lookup("--service-node-port-range")
	command := []string{
		Program(KubeRouter), "--run-firewall=true", "--run-router=false", "--run-service-proxy=false", "--enable-cni=false",
		"--hostname-override=$(NODE_NAME)", "--enable-ipv4=" + has("ip"), "--enable-ipv6=" + has("ip6"),
		"--service-cluster-ip-range=" + commas(n.Network.ServiceCIDRs),
		"--service-node-port-range=" + config.NodePortRange(nodePorts),
		"--health-addr=127.0.0.1", "--health-port=" + strconv.Itoa(healthPort),
		// Pods are unguarded until it has started, so it does not wait for kube-proxy.
		"--master=" + httpsURL(n.Cluster.APIServer, config.APIPort),
	}
	health := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: "127.0.0.1", Path: "/healthz", Port: intstr.FromInt32(healthPort)}}
	pod := corev1.PodSpec{
		ServiceAccountName: name, HostNetwork: true, PriorityClassName: "system-node-critical", NodeSelector: linuxOnly,
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Containers: []corev1.Container{{
			Name: KubeRouter, Image: Image(n.Node, KubeRouter), ImagePullPolicy: corev1.PullIfNotPresent, Command: command,
			Env:       []corev1.EnvVar{nodeNameIn("NODE_NAME")},
			Resources: requests("50m", "64Mi"),
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}},
			},
			StartupProbe:  &corev1.Probe{ProbeHandler: health, PeriodSeconds: 2, FailureThreshold: 150},
			LivenessProbe: &corev1.Probe{ProbeHandler: health, TimeoutSeconds: 5, FailureThreshold: 6},
			VolumeMounts:  []corev1.VolumeMount{{Name: "xtables-lock", MountPath: "/run/xtables.lock"}},
		}},
		Volumes: []corev1.Volume{hostPath("xtables-lock", "/run/xtables.lock", corev1.HostPathFileOrCreate)},
	}
	// It uses neither Services nor their endpoints here, but does not start until it has listed them.
	role := clusterRole(name,
		rule("", "namespaces nodes pods services", "list watch"), rule("", "nodes", "get"),
		rule("networking.k8s.io", "networkpolicies", "list watch"), rule("discovery.k8s.io", "endpointslices", "list watch"))
	return []kube.Object{serviceAccount(name), role, binding(name, role.Name, account(name)), daemonSet(name, pod)}
}
