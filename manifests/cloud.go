package manifests

import (
	"maps"
	"path"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"keelson/agent/config"
	"keelson/agent/kube"
	"keelson/certs"
)

func (n Node) cloudKubeletFlags() config.Flags {
	if !n.InCloud {
		return nil
	}
	flags := config.Flags{"--cloud-provider": "external"}
	if n.PullsFromACR() {
		flags["--image-credential-provider-config"] = n.native(CredentialProviderConfigFile)
		flags["--image-credential-provider-bin-dir"] = n.native(CredentialProviderFolder)
	}
	return flags
}

func (n Node) cloudControllerManagerFlags() config.Flags {
	if !n.InCloud {
		return nil
	}
	return config.Flags{"--cloud-provider": "external"}
}

// CloudControllerManifest is the cloud controller's static pod.
var CloudControllerManifest = path.Join(StaticPodFolder, CloudController+".yaml")

// CloudControllerLeaf is the certificate with which the cloud controller signs in and serves its health.
func CloudControllerLeaf() certs.Leaf {
	return certs.Leaf{Name: CloudController, Issuer: certs.ClusterCA, User: "system:" + CloudController, Client: true, Hosts: []string{"localhost", "127.0.0.1", "::1"}}
}

// Runs reports whether a master has one of the cloud's standard addons, or the user's own in its place.
func (n Node) Runs(addon string) bool {
	entry, _ := n.ControlPlane.Addon(addon)
	return n.InCloud && !entry.Disabled
}

// CloudControllerComponent is the cloud controller, which makes load balancers and routes.
func (n Node) CloudControllerComponent() ControlPlaneComponent {
	const port = 10258
	flags := controller(CloudController, port, config.Flags{
		"--cloud-provider":         "azure",
		"--cloud-config":           AzureConfigFile,
		"--cluster-name":           n.Cluster.Name,
		"--allocate-node-cidrs":    "false",
		"--configure-cloud-routes": strconv.FormatBool(n.Routed()),
		"--controllers":            "*,-node-ipam",
	})
	if n.Routed() {
		flags["--cluster-cidr"] = commas(n.Network.PodCIDRs)
	}
	if n.Runs(config.CloudNodeManagerAddon) { // which spares Resource Manager the calls
		flags["--controllers"] = "*,-cloud-node,-node-ipam"
	}
	return ControlPlaneComponent{
		Command: command(CloudController, flags, n.ControlPlane.CloudControllerFlags, "controlPlane.cloudControllerFlags"),
		Env:     n.AzureEnvironment(), Reads: n.AzureFiles(CloudController), ReachesOut: true,
		Port: port, LivePath: "/healthz", ReadyPath: "/healthz", cpuRequest: "100m", memoryRequest: "128Mi",
	}
}

// cloudProviderAddon is what the cloud controller may do. Unlike upstream's role, it reads no Secret.
func (n Node) cloudProviderAddon(Settings) []kube.Object {
	if !n.InCloud {
		return nil
	}
	controller := user(CloudControllerLeaf().User)
	own := rule("coordination.k8s.io", "leases", "get update")
	own.ResourceNames = []string{CloudController, "aks-managed-resource-locker"}
	return []kube.Object{
		clusterRole(CloudController,
			rule("", "nodes", "get list watch update patch delete"),
			rule("", "services", "get list watch update patch"),
			rule("", "nodes/status services/status", "update patch"),
			rule("", "namespaces", "get"),
			rule("", "events", "create update patch"),
			rule("discovery.k8s.io", "endpointslices", "get list watch"),
			// These and the last binding are for those who ask it for its metrics.
			rule("authentication.k8s.io", "tokenreviews", "create"),
			rule("authorization.k8s.io", "subjectaccessreviews", "create")),
		binding(CloudController, "keelson:"+CloudController, controller),
		role(CloudController, own, rule("coordination.k8s.io", "leases", "create")),
		roleBinding(CloudController, "keelson:"+CloudController, controller),
		roleBinding(CloudController+"-authentication", "extension-apiserver-authentication-reader", controller),
	}
}

// AzureReaders labels the addons' pods that read a node's AzureFiles. The agent restarts
// them on the node where a file changes, so no API object holds a trace of a secret.
var AzureReaders = map[string]string{"keelson.io/reads": path.Base(AzureConfigFile)}

// signIn lets a pod's first container call Azure as the node that it is on.
func (n Node) signIn(template *corev1.PodTemplateSpec) {
	pod := &template.Spec
	c := &pod.Containers[0]
	for i, ref := range n.AzureFiles(c.Name) {
		name := "azure-" + strconv.Itoa(i)
		pod.Volumes = append(pod.Volumes, hostPath(name, ref.Path, corev1.HostPathFile))
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: ref.Path, ReadOnly: true})
	}
	c.Env = append(c.Env, n.AzureEnvironment()...)
	c.SecurityContext.RunAsUser, c.SecurityContext.RunAsNonRoot = new(int64(0)), new(false) // only root can read the files
	maps.Copy(template.Labels, AzureReaders)
	n.ReachOut(pod, c.Name)
}

// apiAt has a container dial the API at a host, and not at its Service, which works only once kube-proxy does.
func apiAt(host string) []corev1.EnvVar {
	return []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: host}, {Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(config.APIPort)}}
}

// cloudContainer can do nothing on its node.
func (n Node) cloudContainer(name, image string, args ...string) corev1.Container {
	return corev1.Container{
		Name: name, Image: Image(n.Node, image), ImagePullPolicy: corev1.PullIfNotPresent, Args: args, Resources: requests("10m", "20Mi"),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// cloudPod runs on a Linux node's own network, whatever its taints and before it has one for pods.
func cloudPod(label, account string, containers ...corev1.Container) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		ServiceAccountName: account, HostNetwork: true, DNSPolicy: corev1.DNSDefault, PriorityClassName: "system-node-critical",
		NodeSelector: maps.Clone(linuxOnly), Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, Containers: containers,
	}}
	template.Labels = map[string]string{"k8s-app": label}
	return template
}

func onNodesWith(requirements ...corev1.NodeSelectorRequirement) *corev1.Affinity {
	selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirements}}}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
}

// The disk driver's hook reads the variable by this name.
var ownNodeName = nodeNameIn("KUBE_NODE_NAME")
