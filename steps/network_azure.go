package steps

import (
	"context"

	"keelson/agent/azure"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// podAddresses learns which addresses Azure CNI may give out, and takes them off the
// host. Whatever opens lasting connections comes after it, or one might leave from a pod's address.
func (p *planner) podAddresses() {
	if !p.InCloud {
		p.refusals = append(p.refusals, func(*host.Host) error {
			return failure.Unsupported.New("it needs Azure CNI, whose pods take addresses of an Azure network interface, and no template has deployed this machine; use kubenet")
		})
	}
	pool := p.Place(manifests.InterfacesFile)
	var before []string
	if !p.azure.HasMetadata() {
		before = p.planned("trust", "cloud.config")
	}
	resources := []plan.Resource{
		resource.PodAddresses{
			Path: pool, Address: p.Addresses[0], Link: host.LinkOf, Promised: p.Network.PodAddresses, Rationed: !p.azure.HasMetadata(),
			Ask: func(ctx context.Context) ([]azure.Interface, error) { return p.azure.OwnInterfaces(ctx, p.Name) },
		},
		resource.EnoughPodAddresses(pool, p.PodAddressesWanted()),
	}
	if !p.OnWindows() { // which takes only its primary address, from DHCP
		resources = append(resources,
			resource.File{Path: manifests.CloudInitFile, Content: manifests.CloudInitSettings(), Access: resource.Public},
			resource.Netplan{Pool: pool},
			resource.ReleasedAddresses{Pool: pool, Address: p.Addresses[0]},
			resource.File{Path: manifests.PodLinkFile, Content: manifests.PodLinks(), Access: resource.Public})
	}
	p.step("pod-addresses", before, resources...)
}

// azureCNI needs nothing of the API, so a worker is Ready when it registers.
func (p *planner) azureCNI() {
	p.step("pod-network", needs("host.network", "containerd", "download.cni", "download.azure-cni"),
		resource.AzureNetwork{Path: manifests.AzureCNIFile, Pool: manifests.InterfacesFile, Render: manifests.AzureCNI},
		resource.PodsInPool{Pool: manifests.InterfacesFile, Runtime: p.runtime, Links: manifests.AzureCNILinks})
}
