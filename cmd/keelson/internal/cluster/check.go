package cluster

import (
	"fmt"
	"strings"

	"keelson/agent/config"
	"keelson/agent/input"
	"keelson/agent/version"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/manifests"
	"keelson/steps"
)

// planNodes makes each role's config and plans it with the agent's own planner,
// so that a config that cannot work is refused before any machine exists.
func (d *Draft) planNodes(c *Cluster) {
	type planned struct {
		role     apimodel.Role
		node     *config.Node
		problems input.Problems
	}
	var theirs, derived input.Problems
	for _, result := range ForRoles(d.Model, func(r apimodel.Role) planned {
		n := nodeConfig(d.Model, c.Addresses, r)
		n.Origin = config.Origin{Keelson: version.String(), ConfigHash: n.Hash()}
		problems, _ := steps.Check(c.Plannable(n)) // the model's own checks refuse all that the agent lacks
		return planned{r, n, problems}
	}) {
		r := result.role
		c.Nodes[r.Name] = result.node
		for _, p := range result.problems {
			if path := modelPath(d.Model, r, p.Path); path != "" {
				theirs.Add(path, "%s", p.Message)
			} else {
				derived.Add(r.Path, "gives a node config that the agent refuses: %s", p)
			}
		}
	}
	d.Problems.Merge(theirs)
	if len(d.Problems) == 0 {
		// Otherwise these merely follow from a problem that has been named.
		d.Problems = derived
	}
	d.warnOfWindows()
}

// modelPath returns the model's field behind a field of a role's node config,
// or "" if the generator worked the value out itself.
func modelPath(m *apimodel.Model, r apimodel.Role, nodePath string) string {
	const k = apimodel.KubernetesPath + "."
	if flag, ok := strings.CutPrefix(nodePath, "kubelet.flags."); ok {
		if _, own := r.Kubernetes.KubeletFlags[flag]; own {
			return r.Path + ".kubernetesConfig.kubeletConfig." + flag
		}
		return k + "kubeletConfig." + flag
	}
	if rest, ok := strings.CutPrefix(nodePath, "files"); ok {
		return r.Path + ".customFiles" + strings.NewReplacer(".path", ".dest", ".content", "").Replace(rest)
	}
	if rest, ok := strings.CutPrefix(nodePath, "controlPlane.addons"); ok {
		return k + "addons" + strings.Replace(rest, "].manifest", "].data", 1)
	}
	if image, ok := strings.CutPrefix(nodePath, "images."); ok && r.Windows() && image == manifests.Pause {
		return apimodel.WindowsPath + ".windowsPauseImageURL"
	} else if ok {
		return k + imageFields(m.Kubernetes())[image][0]
	}
	var index int
	if _, err := fmt.Sscanf(nodePath, "controlPlane.names[%d]", &index); err == nil && index >= len(m.Master.SubjectAltNames) {
		return ""
	}
	for _, pair := range [][2]string{
		{"kubelet.labels.agentpool", ""},
		{"kubelet.labels", r.Path + ".customNodeLabels"},
		{"kubelet.taints", r.Path + ".customNodeTaints"},
		{"windows.sshKeys", apimodel.LinuxPath + ".ssh.publicKeys"},
		{"windows.nodePorts", k + "apiServerConfig.--service-node-port-range"},
		{"sysctls", r.Path + ".sysctldConfig"},
		{"hostPaths", r.Path + ".hostPaths"},
		{"mirrors", k + "mirrors"},
		{"artifacts", k + "artifacts"},
		{"network.domain", k + "clusterDomain"},
		{"versions.etcd", k + "etcdVersion"},
		{"versions.containerd", k + "containerdVersion"},
		{"bootstrapToken", keyPath("bootstrapTokens." + r.Name)},
		{"controlPlane.names", apimodel.MasterPath + ".subjectAltNames"},
		{"controlPlane.serviceAccountKey", keyPath("serviceAccountPrivateKey")},
		{"controlPlane.apiServerFlags", k + "apiServerConfig"},
		{"controlPlane.controllerManagerFlags", k + "controllerManagerConfig"},
		{"controlPlane.schedulerFlags", k + "schedulerConfig"},
		{"controlPlane.cloudControllerFlags", k + "cloudControllerManagerConfig"},
		{"controlPlane.etcd.flags", k + "etcdConfig"},
	} {
		if rest, ok := strings.CutPrefix(nodePath, pair[0]); ok && pair[1] == "" {
			return ""
		} else if ok {
			return pair[1] + rest
		}
	}
	return ""
}
