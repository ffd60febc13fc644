package apimodel

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"keelson/agent/config"
)

// Paths of the model's main parts, as problems name them.
const (
	OrchestratorPath = "properties.orchestratorProfile"
	KubernetesPath   = OrchestratorPath + ".kubernetesConfig"
	MasterPath       = "properties.masterProfile"
	PoolsPath        = "properties.agentPoolProfiles"
	LinuxPath        = "properties.linuxProfile"
	WindowsPath      = "properties.windowsProfile"
	CertificatesPath = "properties.certificateProfile"
)

// MasterRole is the masters' name among the pools'. No pool may take it.
const MasterRole = "master"

// MaxPodsFlag is the kubelet flag from which addresses are planned.
const MaxPodsFlag = "--max-pods"

// On reports whether an optional switch is set and true.
func On(b *bool) bool { return b != nil && *b }

// Kubernetes returns the cluster-wide settings.
func (m *Model) Kubernetes() *KubernetesConfig { return &m.Orchestrator.Kubernetes }

// A Role is the masters or one pool.
type Role struct {
	*Machines
	Name string // MasterRole, or the pool's name
	Path string // of its profile in the model
	Pool *Pool  // nil for the masters
}

// Windows reports whether the role's machines run Windows.
func (r Role) Windows() bool { return r.Pool != nil && r.Pool.OSType == Windows }

// Roles returns the masters, then each pool.
func (m *Model) Roles() []Role {
	roles := []Role{{Machines: &m.Master.Machines, Name: MasterRole, Path: MasterPath}}
	for i := range m.Pools {
		pool := &m.Pools[i]
		roles = append(roles, Role{&pool.Machines, pool.Name, fmt.Sprintf("%s[%d]", PoolsPath, i), pool})
	}
	return roles
}

// ScaleSet reports whether the machines are a scale set.
func (g *Machines) ScaleSet() bool { return g.AvailabilityProfile == ScaleSets }

// HasWindows reports whether any pool runs Windows.
func (m *Model) HasWindows() bool {
	return slices.ContainsFunc(m.Pools, func(p Pool) bool { return p.OSType == Windows })
}

// workers counts the machines of all pools.
func (m *Model) workers() int {
	count := 0
	for i := range m.Pools {
		count += m.Pools[i].Count
	}
	return count
}

// CustomVNET reports whether the cluster joins an existing VNET.
func (m *Model) CustomVNET() bool { return m.Master.VNETSubnetID != "" }

// AzureCNI reports whether pods get their addresses from the VNET.
func (m *Model) AzureCNI() bool { return m.Kubernetes().NetworkPlugin == config.AzureCNI }

// StackHub reports whether the cloud is Azure Stack Hub.
func (m *Model) StackHub() bool {
	return m.CustomCloud != nil && strings.EqualFold(cmp.Or(m.CustomCloud.Environment.Name, StackHubName), StackHubName)
}

// MaxPods is the most pods that one of these machines runs.
func (m *Model) MaxPods(g *Machines) int {
	pods, _ := strconv.Atoi(cmp.Or(g.Kubernetes.KubeletFlags[MaxPodsFlag], m.Kubernetes().KubeletFlags[MaxPodsFlag]))
	return pods
}

// NICAddresses is the number of IPv4 addresses of one of these machines.
func (m *Model) NICAddresses(g *Machines) int {
	if m.AzureCNI() {
		return cmp.Or(g.IPAddressCount, 1+m.MaxPods(g))
	}
	return cmp.Or(g.IPAddressCount, 1)
}

// DNSSuffix follows PREFIX.LOCATION in the public DNS names of a region.
func (m *Model) DNSSuffix(location string) string {
	switch {
	case m.CustomCloud != nil:
		return m.CustomCloud.Environment.VMDNSSuffix
	case strings.HasPrefix(location, "china"):
		return "cloudapp.chinacloudapi.cn"
	case strings.HasPrefix(location, "usgov"), strings.HasPrefix(location, "usdod"):
		return "cloudapp.usgovcloudapi.net"
	}
	return "cloudapp.azure.com"
}

// FQDN is the API's public name when the cluster is deployed in a region.
func (m *Model) FQDN(location string) string {
	return strings.ToLower(m.Master.DNSPrefix + "." + location + "." + m.DNSSuffix(location))
}
