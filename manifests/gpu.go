package manifests

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keelson/agent/config"
	"keelson/agent/kube"
)

// nvidiaAddon offers the GPUs of each machine that has some to pods, as nvidia.com/gpu.
func (n Node) nvidiaAddon(Settings) []kube.Object {
	if !slices.ContainsFunc(n.ControlPlane.Pools, func(p config.Pool) bool { return p.GPU }) {
		return nil
	}
	const sockets = KubeletFolder + "/device-plugins"
	pod := corev1.PodSpec{
		PriorityClassName: "system-node-critical", AutomountServiceAccountToken: new(false),
		NodeSelector: map[string]string{corev1.LabelOSStable: "linux", "accelerator": "nvidia"},
		// Pools with GPUs are usually tainted, each in its owner's way.
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Containers: []corev1.Container{{
			Name: NVIDIAPlugin, Image: Image(n.Node, NVIDIAPlugin), ImagePullPolicy: corev1.PullIfNotPresent, Resources: requests("50m", "100Mi"),
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
			VolumeMounts:    []corev1.VolumeMount{{Name: "sockets", MountPath: sockets}},
		}},
		Volumes: []corev1.Volume{hostPath("sockets", sockets, corev1.HostPathDirectory)},
	}
	return []kube.Object{daemonSet(NVIDIAPlugin, pod)}
}
