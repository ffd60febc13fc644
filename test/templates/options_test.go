package templates

import (
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/manifests"
)

// The sweep shows that options combine. These show that each has its effect.
func TestOptionsReachTheirResources(t *testing.T) {
	const (
		encryptionSet = theirGroup + "Microsoft.Compute/diskEncryptionSets/set"
		placement     = theirGroup + "Microsoft.Compute/proximityPlacementGroups/near"
		balancer      = theirGroup + "Microsoft.Network/loadBalancers/inner"
		routes        = "/subscriptions/" + subscription + "/resourceGroups/routing/providers/Microsoft.Network/routeTables/routes"
		certificate   = "https://vault.vault.azure.net/secrets/certificate/1"
	)
	certificates := []object{{"sourceVault": object{"id": theirVault}, "vaultCertificates": []object{{"certificateUrl": certificate}}}}
	cases := []struct {
		*cluster
		check func(t *testing.T, c *cluster)
	}{
		{model("spot and disks", with(pool+"scaleSetPriority", "Spot", pool+"spotMaxPrice", 0.125, pool+"storageProfile", "Ephemeral", pool+"diskSizesGB", []int{64, 4096}, kc+"etcdDiskSizeGB", "512")),
			func(t *testing.T, c *cluster) {
				has(t, "workers", c.first("workers").profile, "priority", "Spot", "evictionPolicy", "Delete", "billingProfile.maxPrice", "0.125",
					"storageProfile.osDisk.diffDiskSettings.option", "Local", "storageProfile.osDisk.caching", "ReadOnly",
					"storageProfile.dataDisks.0.caching", "ReadOnly", "storageProfile.dataDisks.1.lun", "1", "storageProfile.dataDisks.1.caching", "None")
				has(t, "etcd's disk", c.first("master").profile.at("storageProfile.dataDisks.0"),
					"name", "k8s-master-15517140-0-etcddisk", "diskSizeGB", "512", "caching", "None", "managedDisk.storageAccountType", "Premium_LRS")
			}},
		{model("an ephemeral disk with the user's key", with(pool+"storageProfile", "Ephemeral", pool+"diskEncryptionSetID", encryptionSet)),
			func(t *testing.T, c *cluster) {
				has(t, "workers", c.first("workers").profile.at("storageProfile.osDisk"), "diffDiskSettings.option", "Local", "managedDisk.diskEncryptionSet.id", encryptionSet)
				holds(t, "what generate says", c.output, "cannot rotate the key")
			}},
		{model("SNAT ports", with(kc+"loadBalancerOutboundIPs", 2, kc+"allocatedOutboundPorts", 8000, "properties.featureFlags.enableIPv6DualStack", true)),
			func(t *testing.T, c *cluster) {
				for i, want := range [][]string{{"", ""}, {"8000", ""}} {
					same(t, "ports for IPv4 and IPv6", parse(c.OfType(balancerType)[i].Properties).at("outboundRules").each("properties.allocatedOutboundPorts"), want)
				}
			}},
		{model("images follow sizes", windowsPool, addPool(object{"name": "arm", "count": 1, "vmSize": "Standard_D4ps_v5"}),
			with(master+"vmSize", "Standard_D2_v3", pool+"distro", "ubuntu-22.04", second+"vmSize", "Standard_D4s_v6")),
			func(t *testing.T, c *cluster) {
				for role, sku := range map[string]string{"master": "server-gen1", "workers": "22_04-lts-gen2", "win": "2022-datacenter-core-g2", "arm": "server-arm64"} {
					has(t, role, c.first(role).profile, "storageProfile.imageReference.sku", sku)
				}
				has(t, "master", c.first("master").profile, "storageProfile.osDisk.managedDisk.storageAccountType", "StandardSSD_LRS")
				holds(t, "the Arm pool's script", c.first("arm").script(), "' agent-arm64 '"+parse(c.read(t, "azuredeploy.parameters.json")).at("parameters.agentArm64SHA256.value").String())
			}},
		{model("images of the user's", windowsPool, with(
			master+"imageReference", object{"name": "baked", "resourceGroup": "theirs"},
			pool+"imageReference", object{"name": "baked", "resourceGroup": "theirs", "gallery": "g", "version": "1.2.3"},
			"properties.windowsProfile.imageReference", object{"name": "server", "resourceGroup": "theirs", "gallery": "g"})),
			func(t *testing.T, c *cluster) {
				for role, id := range map[string]string{"master": "images/baked", "workers": "galleries/g/images/baked/versions/1.2.3", "win": "galleries/g/images/server"} {
					has(t, role, c.first(role).profile, "storageProfile.imageReference.id", theirGroup+"Microsoft.Compute/"+id)
				}
			}},
		{model("masters take zones in turn", with(master+"count", 5, master+"availabilityZones", []int{1, 2, 3})),
			func(t *testing.T, c *cluster) {
				var zones []string
				for _, vm := range c.OfType(vmType) {
					zones = append(zones, vm.Zones...)
				}
				same(t, "zones", zones, []string{"1", "2", "3", "1", "2"})
				same(t, "the API's zones", c.OfType("Microsoft.Network/publicIPAddresses")[0].Zones, []string{"1", "2", "3"})
				same(t, "the SSH ports", parse(c.OfType(balancerType)[0].Properties).at("inboundNatRules").each("properties.frontendPort"), []string{"22", "2201", "2202", "2203", "2204"})
			}},
		{model("dual stack", with("properties.featureFlags.enableIPv6DualStack", true)),
			func(t *testing.T, c *cluster) {
				has(t, "the subnet", parse(c.OfType(vnetType)[0].Properties).at("subnets.0.properties"), "addressPrefixes", "[10.240.0.0/16 fd6b:6565:6c73::/64]", "defaultOutboundAccess", "false")
				has(t, "workers", c.first("workers").nic, "ipConfigurations.1.properties.privateIPAddressVersion", "IPv6")
				same(t, "the pools that the cloud controller looks for", parse(c.OfType(balancerType)[1].Properties).at("backendAddressPools").each("name"), []string{"minimal", "minimal-IPv6"})
			}},
		{model("source ranges", windowsPool, with(second+"enableVMSSNodePublicIP", true, kc+"rdpAuthorizedIPRanges", "198.51.100.1",
			kc+"sshAuthorizedIPRanges", []string{"203.0.113.7", "2001:db8::/32", "203.0.113.0/24", "192.0.2.0/24", "203.0.113.0/25"}, "properties.featureFlags.blockOutboundInternet", true)),
			func(t *testing.T, c *cluster) {
				rules := parse(c.OfType(groupType)[0].Properties).at("securityRules")
				same(t, "rules", rules.each("name"), strings.Fields("allow_kube_tls allow_ssh allow_ssh_ipv6 allow_rdp allow_AzureResourceManager allow_AzureActiveDirectory allow_Storage block_outbound"))
				same(t, "SSH, without the overlaps that Azure refuses", c.sources(22), []string{"192.0.2.0/24", "203.0.113.0/24", "2001:db8::/32"})
				same(t, "RDP", c.sources(3389), []string{"198.51.100.1/32"})
				has(t, "Windows", c.first("win").nic, "ipConfigurations.0.properties.publicIPAddressConfiguration.sku.name", "Standard")
			}},
		{model("resources of the user's", windowsPool, customVNET, with(kc+"routeTableID", routes, kc+"outboundType", "userDefinedRouting",
			pool+"diskEncryptionSetID", encryptionSet, pool+"proximityPlacementGroupID", placement, pool+"loadBalancerBackendAddressPoolIDs", []string{balancer + "/backendAddressPools/p"},
			pool+"encryptionAtHost", true, pool+"ultraSSDEnabled", true, pool+"availabilityZones", 1, pool+"acceleratedNetworkingEnabled", true, pool+"vmSize", "Standard_D4s_v5",
			"properties.linuxProfile.secrets", certificates, "properties.windowsProfile.secrets", certificates, "properties.windowsProfile.enableAHUB", true,
			"properties.linuxProfile.customNodesDNS.dnsServer", "10.100.200.4")),
			func(t *testing.T, c *cluster) {
				m := c.first("workers")
				has(t, "the scale set", parse(m.Properties), "proximityPlacementGroup.id", placement, "additionalCapabilities.ultraSSDEnabled", "true")
				has(t, "its machines", m.profile, "storageProfile.osDisk.managedDisk.diskEncryptionSet.id", encryptionSet, "securityProfile.encryptionAtHost", "true",
					"osProfile.secrets.0.vaultCertificates.0.certificateUrl", certificate, "osProfile.secrets.0.vaultCertificates.0.certificateStore", "")
				has(t, "their interfaces", m.nic, "dnsSettings.dnsServers.0", "10.100.200.4", "enableAcceleratedNetworking", "true",
					"ipConfigurations.0.properties.loadBalancerBackendAddressPools.0.id", balancer+"/backendAddressPools/p")
				has(t, "Windows", c.first("win").profile, "licenseType", "Windows_Server", "osProfile.secrets.0.vaultCertificates.0.certificateStore", "My")
				holds(t, "grants", strings.Join(c.grants(), "\n"), "Network Contributor on /Microsoft.Network/routeTables/routes", "shared/subnets/masters", "shared/subnets/workers",
					"Network Contributor on /Microsoft.Network/loadBalancers/inner", "Reader on /Microsoft.Compute/diskEncryptionSets/set")
				same(t, "the masters' view", c.config(t, "master").Azure.Network, config.AzureNetwork{
					VNET: "shared", VNETResourceGroup: "theirs", Subnet: "workers", SecurityGroup: "k8s-master-15517140-nsg",
					RouteTable: "routes", RouteTableResourceGroup: "routing", LoadBalancer: "minimal", Outbound: "userDefinedRouting",
				})
				holds(t, "what generate says", c.output, "az network vnet subnet update --ids "+theirVNET+"/subnets/workers --route-table "+routes)
			}},
		{model("the cloud provider's settings", customVNET, servicePrincipal, with(kc+"networkPlugin", "kubenet", kc+"excludeMasterFromStandardLB", false,
			kc+"cloudProviderDisableOutboundSNAT", false, kc+"maximumLoadBalancerRuleCount", 99, kc+"tags", "a=1,b=2",
			kc+"cloudProviderBackoff", true, kc+"cloudProviderBackoffRetries", 2, kc+"cloudProviderBackoffDuration", 3, kc+"cloudProviderBackoffExponent", 1.5, kc+"cloudProviderBackoffJitter", 0.5,
			kc+"cloudProviderRateLimit", true, kc+"cloudProviderRateLimitQPS", 4.5, kc+"cloudProviderRateLimitBucket", 5, kc+"cloudProviderRateLimitQPSWrite", 6, kc+"cloudProviderRateLimitBucketWrite", 7)),
			func(t *testing.T, c *cluster) {
				azureJSON := func(role string) tree { return parse(manifests.Node{Node: c.config(t, role)}.AzureConfig()) }
				has(t, "the masters' azure.json", azureJSON("master"), "excludeMasterFromStandardLB", "false", "disableOutboundSNAT", "false", "maximumLoadBalancerRuleCount", "99", "tags", "a=1,b=2",
					"cloudProviderBackoff", "true", "cloudProviderBackoffRetries", "2", "cloudProviderBackoffDuration", "3", "cloudProviderBackoffExponent", "1.5", "cloudProviderBackoffJitter", "0.5",
					"cloudProviderRateLimit", "true", "cloudProviderRateLimitQPS", "4.5", "cloudProviderRateLimitBucket", "5", "cloudProviderRateLimitQPSWrite", "6", "cloudProviderRateLimitBucketWrite", "7",
					"aadClientSecret", "some-secret", "subscriptionId", subscription, "vnetResourceGroup", "theirs")
				has(t, "the workers' azure.json", azureJSON("workers"), "aadClientId", "", "aadClientSecret", "")
				holds(t, "what generate says", c.output, "--assignee "+someGUID+" --role 'Network Contributor' --scope "+theirVNET+"/subnets/workers",
					"--ids "+theirVNET+"/subnets/workers --route-table /subscriptions/"+subscription+"/resourceGroups/RESOURCE_GROUP/providers/Microsoft.Network/routeTables/k8s-master-15517140-routetable")
			}},
		{model("Stack Hub", stackHub, with(kc+"enableEncryptionWithExternalKms", true, kc+"authorizedIPRanges", []string{"192.0.2.0/24", "203.0.113.0/24"}, "properties.customCloudProfile.identitySystem", "adfs")),
			func(t *testing.T, c *cluster) {
				versions := map[string]string{"Microsoft.Compute": "2020-06-01", "Microsoft.Network": "2018-11-01", "Microsoft.Storage": "2019-06-01", "Microsoft.KeyVault": "2016-10-01"}
				for _, r := range c.Resources {
					provider, _, _ := strings.Cut(r.Type, "/")
					same(t, r.Type, r.APIVersion, versions[provider])
				}
				if template := string(c.read(t, "azuredeploy.json")); strings.Contains(template, "sourceAddressPrefixes") || strings.Contains(template, "environment()") {
					t.Error("the template uses what a stamp may lack")
				}
				has(t, "the vault", parse(c.OfType("Microsoft.KeyVault/vaults")[0].Properties), "accessPolicies.0.objectId", someGUID)
				n := c.config(t, "master")
				same(t, "cloud, ARM and name", []string{n.Azure.Cloud, n.Azure.Endpoints.ResourceManager, n.ControlPlane.Names[len(n.ControlPlane.Names)-1]},
					[]string{config.StackCloud, "https://management.local.stamp.example/", "minimal.local.cloudapp.stamp.example"})
				same(t, "AD FS, no metadata, a storage key", []bool{n.Azure.ServicePrincipal.ADFS, n.Azure.NoMetadata, n.Azure.Storage.AccountKey != ""}, []bool{true, true, true})
			}},
	}
	var all []*cluster
	for _, c := range cases {
		all = append(all, c.cluster)
	}
	deploy(t, all...)
	checkTypes(t, all...)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.check(t, c.cluster) })
	}
}
