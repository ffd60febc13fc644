package manifests

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"

	proxyv1 "k8s.io/kube-proxy/config/v1alpha1"

	"keelson/agent/config"
)

// Azure CNI's files.
const (
	AzureCNIFile = CNIConfigFolder + "/10-azure.conflist"
	// InterfacesFile lists the addresses that pods may have. The plugin knows no other place for it.
	InterfacesFile = KubernetesFolder + "/interfaces.json"
	PodLinkFile    = "/etc/systemd/network/10-keelson-pods.link"
	CloudInitFile  = "/etc/cloud/cloud.cfg.d/99-keelson-pod-addresses.cfg"
)

// AzureCNILinks starts the name of the host's end of each pod's link.
const AzureCNILinks = "azv"

// azureCNIArtifacts leaves azure-vnet-telemetry in the archive: azure-vnet would
// start it, and it reports to Microsoft. The release has no checksum file, so the
// digest comes from GitHub's record of the upload.
func azureCNIArtifacts(n *config.Node, arch string) []Artifact {
	if n.Network.Plugin != config.AzureCNI {
		return nil
	}
	const repository = "Azure/azure-container-networking"
	version := Components(n).AzureCNI
	system, exe := platform(n, arch)
	archive := "tgz"
	if n.OnWindows() {
		archive = "zip"
	}
	return []Artifact{{
		Name:        "azure-cni",
		URL:         release(repository, version) + fmt.Sprintf("azure-vnet-cni-%s-v%s.%s", system, version, archive),
		ChecksumURL: releaseRecord(repository, version),
		Files:       members(".", CNIBinFolder, "azure-vnet"+exe, "azure-vnet-ipam"+exe),
	}}
}

type azureIPAM struct {
	Type string `json:"type"`
	// Environment "mas" reads InterfacesFile. The default asks WireServer for every pod.
	Environment string `json:"environment"`
	// Subnet names the pool. A reboot empties the plugin's state, and without the
	// name it then fails to delete the pods of the boot before.
	Subnet netip.Prefix `json:"subnet,omitzero"`
}

func ipamOf(subnet netip.Prefix) azureIPAM { return azureIPAM{"azure-vnet-ipam", "mas", subnet} }

// AzureCNI is the network whose pods have addresses of the node's subnet.
func AzureCNI(subnet netip.Prefix) []byte {
	return conflist("0.3.0", "azure", struct {
		Type string    `json:"type"`
		Mode string    `json:"mode"`
		IPAM azureIPAM `json:"ipam"`
	}{"azure-vnet", "transparent", ipamOf(subnet)})
}

// PodLinks keeps udev, from systemd 242 on, from giving a pod's link another MAC
// address after the plugin has put the first one in the pod's neighbour table.
func PodLinks() []byte {
	return onDemand(section("Match", "OriginalName="+AzureCNILinks+"*"), section("Link", "MACAddressPolicy=none"))
}

// CloudInitSettings keep cloud-init from giving the host its pods' addresses.
func CloudInitSettings() []byte {
	return []byte(Header + "datasource:\n  Azure:\n    apply_network_config_for_secondary_ips: false\n")
}

// PodAddressesWanted is how many addresses the node's interface should have for pods.
func (n Node) PodAddressesWanted() int {
	const kubeletsDefault = 110
	most, _ := n.Kubelet.Flags.Lookup("--max-pods")
	pods, _ := strconv.Atoi(most)
	return cmp.Or(n.Network.PodAddresses, pods, kubeletsDefault)
}

// detectLocalTraffic has kube-proxy know Azure CNI's pods by their links, as nodes
// and other machines lie in the same range.
func (n Node) detectLocalTraffic(settings *proxyv1.KubeProxyConfiguration) {
	if !n.Routed() {
		settings.DetectLocalMode, settings.DetectLocal.InterfaceNamePrefix = "InterfaceNamePrefix", AzureCNILinks
	}
}
