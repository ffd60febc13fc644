package templates

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/test/armexpand"
)

func TestReports(t *testing.T) {
	reports := map[string]*cluster{}
	var all []*cluster
	for _, name := range reportNames {
		reports[name] = &cluster{name: name, model: report(name)}
		all = append(all, reports[name])
	}
	generate(t, all...)
	evaluate(t, armexpand.Options{Types: true, Location: "northeurope"}, all...)

	t.Run("resources have aks-engine's names, in the group's region", func(t *testing.T) {
		c := reports["minimal"]
		same(t, "names", c.names(vmType, scaleSetType, interfaceType, vnetType, groupType, balancerType, "Microsoft.Network/routeTables", "Microsoft.Network/publicIPAddresses", "Microsoft.Compute/availabilitySets"), []string{
			"k8s-master-15517140-0", "k8s-workers-15517140-vmss", "k8s-master-15517140-nic-0", "k8s-vnet-15517140", "k8s-master-15517140-nsg",
			"k8s-master-lb-15517140", "minimal", "k8s-master-15517140-routetable", "k8s-master-ip-minimal-15517140", "k8s-agent-ip-outbound", "master-availabilityset-15517140",
		})
		same(t, "masterFQDN", c.Outputs["masterFQDN"], json.RawMessage(`"minimal.northeurope.cloudapp.azure.com"`))
		holds(t, "what generate says", c.output, "ssh -p 22 azureuser@minimal.", "SSH is closed", "az network nsg rule create")
	})

	t.Run("only masters have roles, and none is sweeping", func(t *testing.T) {
		c := reports["minimal"]
		const masters = "k8s-master-15517140-identity: "
		same(t, "grants", c.grants(), []string{
			masters + "Managed Identity Operator on /Microsoft.ManagedIdentity/userAssignedIdentities/k8s-master-15517140-identity",
			masters + "Managed Identity Operator on /Microsoft.ManagedIdentity/userAssignedIdentities/k8s-agent-15517140-identity",
			masters + "Network Contributor on /",
			masters + "Virtual Machine Contributor on /",
			masters + "Disk Snapshot Contributor on /",
			masters + "Storage Blob Data Contributor on /Microsoft.Storage/storageAccounts/" + c.config(t, "master").Azure.Storage.Account + "/blobServices/default/containers/etcd",
		})
		same(t, "the workers' login", c.config(t, "workers").Azure.ManagedIdentity.ClientID, "placeholder.reference.k8s-agent-15517140-identity.clientId")
	})

	t.Run("snapshots have a private container that outlives the masters", func(t *testing.T) {
		c := reports["vmss-masters-kms"]
		account := parse(c.OfType("Microsoft.Storage/storageAccounts")[0].Properties)
		container := c.OfType("Microsoft.Storage/storageAccounts/blobServices/containers")[0]
		same(t, "anonymous, shared key and container access",
			[]string{account.at("allowBlobPublicAccess").String(), account.at("allowSharedKeyAccess").String(), parse(container.Properties).at("publicAccess").String()}, []string{"false", "false", "None"})
		storage := c.config(t, "master").Azure.Storage
		same(t, "container", storage.Account+"/default/"+storage.Container, container.Name)
	})

	t.Run("scale-set masters with KMS and 250 pods", func(t *testing.T) {
		c := reports["vmss-masters-kms"]
		masters, n := c.first("master"), c.config(t, "master")
		same(t, "addresses of a master", len(masters.nic.at("ipConfigurations").list()), 251)
		same(t, "predicted addresses", len(n.ControlPlane.Addresses), 0)
		same(t, "where masters look for peers", n.Azure.Machines.MasterScaleSet, masters.Name)
		same(t, "key", *n.Azure.KMS, config.KeyVaultKey{Vault: c.names("Microsoft.KeyVault/vaults")[0], Key: "k8s", Version: "placeholder.reference.k8s.keyUriWithVersion"})
		holds(t, "grants", strings.Join(c.grants(), "\n"), "Key Vault Crypto User on /Microsoft.KeyVault/vaults/"+n.Azure.KMS.Vault)
	})

	t.Run("a private cluster has no public way to the API", func(t *testing.T) {
		c := reports["vmss-masters-kms"]
		for _, lb := range c.OfType(balancerType) {
			p := parse(lb.Properties)
			if p.at("frontendIPConfigurations.0.properties.publicIPAddress").exists() && (p.at("loadBalancingRules").exists() || p.at("inboundNatRules").exists()) {
				t.Errorf("%s lets traffic in", lb.Name)
			}
		}
		if box := c.first(""); box.extension.exists() || box.customData() != "" || !box.nic.at("ipConfigurations.0.properties.publicIPAddress").exists() {
			t.Errorf("the jumpbox = %s, want a plain machine with a public address", box.JSON)
		}
	})

	t.Run("nodes behind a NAT gateway reach an API with authorized ranges", func(t *testing.T) {
		c := reports["nat-authorized-ranges"]
		same(t, "who reaches the API", c.sources(443), []string{"203.0.113.7/32", "VirtualNetwork", "placeholder.reference.k8s-agent-ip-outbound.ipAddress"})
		same(t, "what workers dial", c.config(t, "workers").Cluster.APIServer, "10.255.255.5")
		same(t, "zones", c.first("workers").Zones, []string{"1", "2", "3"})
	})

	t.Run("Windows in a custom VNET", func(t *testing.T) {
		c := reports["hybrid-custom-vnet"]
		same(t, "networks of the template's own", c.names(vnetType), nil)
		windows := c.first("winpool")
		holds(t, "the Windows subnet", windows.nic.at("ipConfigurations.30.properties.subnet.id").String(), "/shared-vnet/subnets/cluster-subnet")
		same(t, "the first Windows machine", windows.Name, c.first("master").Tags["resourceNameSuffix"][:4]+"k8s010")
		same(t, "what Windows dials", c.config(t, "winpool").Cluster.APIServer, "10.198.3.249")
		outside := slices.DeleteFunc(c.grants(), func(grant string) bool { return !strings.Contains(grant, "shared-vnet") })
		if len(outside) != 1 || !strings.HasSuffix(outside[0], "Network Contributor on /Microsoft.Network/virtualNetworks/shared-vnet/subnets/cluster-subnet") {
			t.Errorf("grants in the VNET = %q, want one, on the subnet alone", outside)
		}
	})
}
