package config

import (
	"fmt"
	"slices"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// The releases of Windows Server that can be a node.
const (
	Server2022 = "2022"
	Server2025 = "2025"
)

// WindowsSettings are those of a Windows node alone.
type WindowsSettings struct {
	// Release is "2022" or "2025", to plan for away from the node; 2022 unless set. On the node, its own build
	// decides.
	Release string `yaml:"release,omitempty"`
	// SSHKeys are the public keys with which OpenSSH lets administrators in. Without any, it is not set up.
	SSHKeys []string `yaml:"sshKeys,omitempty"`
	// DSR has pods answer a Service's clients directly.
	DSR bool `yaml:"dsr,omitempty"`
	// NoCSIProxy leaves out csi-proxy, which storage drivers need unless they run as host processes.
	NoCSIProxy bool `yaml:"noCSIProxy,omitempty"`
	// SecureTLS switches off TLS below 1.2 and weak ciphers, for Windows' own programs.
	SecureTLS bool `yaml:"secureTLS,omitempty"`
	// NodePorts is the API server's --service-node-port-range, which the firewall opens; 30000-32767 unless set.
	NodePorts string `yaml:"nodePorts,omitempty"`
}

// OnWindows reports whether the node runs Windows.
func (n *Node) OnWindows() bool { return n.OS == Windows }

// HasWindows reports whether one of the cluster's pools runs Windows.
func (cp *ControlPlane) HasWindows() bool {
	return slices.ContainsFunc(cp.Pools, func(p Pool) bool { return p.OS == Windows })
}

func (c *checker) windows(n *Node) {
	if n.ControlPlane != nil {
		for i, pool := range n.ControlPlane.Pools {
			if pool.OS != "" {
				c.oneOf(fmt.Sprintf("controlPlane.pools[%d].os", i), string(pool.OS), string(Linux), string(Windows))
			}
		}
	}
	w := n.Windows
	if !n.OnWindows() {
		if w.Release != "" || len(w.SSHKeys) > 0 || w.DSR || w.NoCSIProxy || w.SecureTLS || w.NodePorts != "" {
			c.Add("windows", "needs os: windows")
		}
		if n.Artifacts["kube-proxy"] != "" {
			c.Add("artifacts.kube-proxy", "is a download on Windows only; on Linux it is an image")
		}
		return
	}
	if w.Release != "" {
		c.oneOf("windows.release", w.Release, Server2022, Server2025)
	}
	for i, key := range w.SSHKeys {
		if field := fmt.Sprintf("windows.sshKeys[%d]", i); c.required(field, key) {
			c.oneLine(field, key)
		}
	}
	if _, err := utilnet.ParsePortRange(w.NodePorts); err != nil {
		c.Add("windows.nodePorts", "must be a range of ports such as 30000-32767, found %.40q", w.NodePorts)
	}
	if len(n.Sysctls) > 0 {
		c.Add("sysctls", "is for Linux")
	}
	if ranges := n.Network.PodCIDRs; len(ranges) > 0 && ranges[0].Addr().Is6() {
		c.Add("network.podCIDRs", "must start with an IPv4 range: pods on Windows have no IPv6 address")
	}
}
