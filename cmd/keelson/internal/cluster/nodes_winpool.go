package cluster

import (
	"maps"
	"regexp"
	"strings"

	"github.com/distribution/reference"

	"keelson/agent/config"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/manifests"
)

// setWindows makes a node a Windows one.
func setWindows(n *config.Node, m *apimodel.Model, r apimodel.Role) {
	n.OS, n.Windows.DSR = config.Windows, m.Features.WinDSR
	n.Windows.NodePorts, _ = m.Kubernetes().APIServerFlags.Lookup("--service-node-port-range")
	shared := maps.Clone(m.Kubernetes().KubeletFlags)
	maps.DeleteFunc(shared, forLinuxAlone)
	n.Kubelet.Flags = overlay(shared, r.Kubernetes.KubeletFlags)
	w := m.Windows
	if w == nil { // which the model's check reports
		return
	}
	n.Windows.NoCSIProxy, n.Windows.SecureTLS = !apimodel.On(w.CSIProxy), w.SecureTLS
	if r.Image == nil && w.Image == nil && strings.HasPrefix(w.SKU, config.Server2025) {
		n.Windows.Release = config.Server2025
	}
	if apimodel.On(w.SSHEnabled) {
		for _, key := range m.Linux.SSH.PublicKeys {
			n.Windows.SSHKeys = append(n.Windows.SSHKeys, strings.Join(strings.Fields(key.KeyData), " "))
		}
	}
}

var linuxFlag = regexp.MustCompile(`cgroup|seccomp|swap|sysctls|iptables|^--(enforce.node.allocatable|protect.kernel.defaults|oom.score.adj)$`)

// forLinuxAlone reports whether a flag for every kubelet is about Linux's kernel or one of its files.
func forLinuxAlone(flag, value string) bool {
	return linuxFlag.MatchString(flag) || strings.HasPrefix(value, "/")
}

// setWindowsImages takes those of the model's images that are for Windows, or for any system.
func setWindowsImages(n *config.Node, m *apimodel.Model) {
	if m.Windows != nil && m.Windows.PauseImage != "" {
		n.Images[manifests.Pause] = m.Windows.PauseImage
	}
	if image := pulledAddonImages(m)[manifests.CloudNodeManager]; image != "" {
		n.Images[manifests.CloudNodeManager] = image
	}
	for _, addon := range m.Kubernetes().Addons {
		for _, c := range addon.Containers {
			// An image that is not valid is reported with its addon.
			if _, err := reference.ParseNormalizedNamed(c.Image); err == nil && addon.Name == config.CloudNodeManagerAddon && c.Name == manifests.WindowsNodeManager {
				n.Images[manifests.CloudNodeManager] = c.Image
			}
		}
	}
}

// warnOfWindows names the cluster's settings that its Windows nodes do not follow.
func (d *Draft) warnOfWindows() {
	m := d.Model
	if !m.HasWindows() {
		return
	}
	const at = apimodel.KubernetesPath + "."
	k := m.Kubernetes()
	if k.RuntimeConfig.DataDir != "" {
		d.Warnings.Add(at+"containerRuntimeConfig.dataDir", `is for Linux nodes; Windows nodes keep images and containers in C:\ProgramData\containerd`)
	}
	if len(k.Artifacts) > 0 {
		d.Warnings.Add(at+"artifacts", "is for Linux nodes; Windows nodes fetch their programs from the mirrors and the publishers")
	}
	if m.Features.DualStack {
		d.Warnings.Add("properties.featureFlags.enableIPv6DualStack", "gives pods on Windows nodes no IPv6 address, and IPv6 Services do not work there")
	}
}
