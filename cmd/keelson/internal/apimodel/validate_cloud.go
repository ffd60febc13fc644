package apimodel

const cloudPath = "properties.customCloudProfile."

func (c *checker) cloud() {
	if c.StackHub() {
		c.stackHub()
	} else {
		c.metadata()
	}
	cloud := c.CustomCloud
	if cloud == nil {
		return
	}
	env := cloud.Environment
	switch region, _, ok := cloud.stamp(); {
	case ok:
		c.refuse(region != c.Location, "location", "is %s, but portalURL names the region %s", c.Location, region)
	case cloud.PortalURL != "" && c.StackHub():
		c.problems.Add(cloudPath+"portalURL", "must be of the form https://portal.LOCATION.SUFFIX")
	case env.ResourceManager == "" || env.VMDNSSuffix == "":
		c.problems.Add(cloudPath+"portalURL", "is required, unless environment gives resourceManagerEndpoint and resourceManagerVMDNSSuffix")
	default:
		c.refuse(c.Location == "", "location", "is required on a custom cloud")
	}
	c.url(cloudPath+"environment.resourceManagerEndpoint", env.ResourceManager)
	c.url(cloudPath+"environment.activeDirectoryEndpoint", env.ActiveDirectory)
	c.allows(cloudPath+"environment.resourceManagerVMDNSSuffix", env.VMDNSSuffix, domainForm)
	c.refuse(cloud.AuthenticationMethod == "client_certificate" && cloud.IdentitySystem != "adfs", cloudPath+"authenticationMethod", "client_certificate needs identitySystem adfs")
}

// metadata refuses to keep nodes from the metadata service where they cannot do without it.
func (c *checker) metadata() {
	k, at := c.Kubernetes(), KubernetesPath+".useInstanceMetadata"
	switch {
	case On(k.UseInstanceMetadata):
	case c.Master.ScaleSet():
		c.problems.Add(at, "is false, but scale-set masters find each other through the metadata service; set it to true")
	case On(k.UseManagedIdentity):
		c.problems.Add(at, "is false, but a managed identity signs in through the metadata service; set it to true, or set useManagedIdentity to false and give a service principal")
	}
}

// stackHub refuses what a stamp does not have.
func (c *checker) stackHub() {
	const lacks = "Azure Stack Hub has no %s"
	k, at := c.Kubernetes(), KubernetesPath+"."
	c.refuse(On(k.UseManagedIdentity), at+"useManagedIdentity", lacks, "managed identities; use servicePrincipalProfile")
	c.refuse(On(k.UseInstanceMetadata), at+"useInstanceMetadata", lacks, "metadata service that the cloud provider can use; set it to false")
	c.refuse(k.OutboundType == OutboundNATGateway, at+"outboundType", lacks, "NAT gateways; use loadBalancer")
	c.refuse(c.Features.DualStack, "properties.featureFlags.enableIPv6DualStack", lacks, "IPv6")
	for _, r := range c.Roles() {
		c.refuse(len(r.Zones) > 0, r.Path+".availabilityZones", lacks, "zones")
		c.refuse(On(r.AcceleratedNetworking), r.Path+".acceleratedNetworkingEnabled", lacks, "accelerated networking")
		c.refuse(r.StorageProfile == Ephemeral, r.Path+".storageProfile", lacks, "ephemeral disks; use ManagedDisks")
		c.refuse(r.Pool != nil && r.Pool.Priority == Spot, r.Path+".scaleSetPriority", lacks, "spot machines")
	}
}
