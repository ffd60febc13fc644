package manifests

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"keelson/agent/plan"
)

// StaticPod runs a control plane component. It sees the paths given and nothing
// else of the host, so only the controller manager can read the authority's key.
func (n Node) StaticPod(c ControlPlaneComponent, mounts []plan.Mount) *corev1.Pod {
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
				Host: "127.0.0.1", Port: intstr.FromInt(c.Port), Path: path, Scheme: corev1.URISchemeHTTPS,
			}},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 15,
		}
	}
	container := corev1.Container{
		Name: c.Component, Image: Image(n.Node, c.Component), ImagePullPolicy: corev1.PullIfNotPresent,
		Command:   []string{c.Component},
		Resources: requests(c.cpuRequest, c.memoryRequest),
		// The kubelet restarts a component that has not started in five minutes, or has hung for 80 seconds.
		StartupProbe: probe(c.LivePath, 1, 300), LivenessProbe: probe(c.LivePath, 10, 8), ReadinessProbe: probe(c.ReadyPath, 2, 3),
	}
	for _, arg := range c.Args() {
		container.Command = append(container.Command, strings.ReplaceAll(arg, "$", "$$")) // the kubelet expands $(NAME)
	}
	var volumes []corev1.Volume
	for i, mount := range mounts {
		name := fmt.Sprintf("host-%d", i)
		volumes = append(volumes, hostPath(name, mount.Path, corev1.HostPathUnset))
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: mount.Path, ReadOnly: !mount.Writable})
	}
	return &corev1.Pod{
		TypeMeta:   kind("v1", "Pod"),
		ObjectMeta: metav1.ObjectMeta{Name: c.Component, Namespace: metav1.NamespaceSystem, Labels: map[string]string{"component": c.Component, "tier": "control-plane"}},
		Spec: corev1.PodSpec{
			HostNetwork: true, Containers: []corev1.Container{container}, Volumes: volumes,
			// Admission does not see a static pod, so nothing turns its class into a number.
			PriorityClassName: "system-node-critical", Priority: new(int32(2000001000)),
			SecurityContext: &corev1.PodSecurityContext{SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		},
	}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

func hostPath(name, path string, kind corev1.HostPathType) corev1.Volume {
	source := &corev1.HostPathVolumeSource{Path: path}
	if kind != corev1.HostPathUnset {
		source.Type = &kind
	}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: source}}
}
