package config

import (
	"strings"
	"testing"

	"keelson/agent/input"
)

func TestAzureSection(t *testing.T) {
	stamp := AzureEndpoints{ResourceManager: "https://management.local.stamp.example/"}
	for name, c := range map[string]struct {
		azure Azure
		want  string
	}{
		"before deployment":    {azure: Azure{ManagedIdentity: &ManagedIdentity{}, KMS: &KeyVaultKey{Key: "k8s"}, Storage: &BlobContainer{Container: "etcd"}}},
		"any group's name":     {azure: Azure{Cloud: ChinaCloud, ResourceGroup: "Group_(é).1"}},
		"an id for a name":     {Azure{Network: AzureNetwork{Subnet: "vnet/subnets/a"}}, "azure.network.subnet: must be a name"},
		"a cloud with no ARM":  {Azure{Cloud: "AzureCloud"}, "azure.endpoints.resourceManager: is required"},
		"a login in the clear": {Azure{Endpoints: AzureEndpoints{Login: "http://login.example"}}, "azure.endpoints.login: must start with https://"},
		"two logins":           {Azure{ManagedIdentity: &ManagedIdentity{}, ServicePrincipal: &ServicePrincipal{ClientID: "a"}}, "keep one"},
		"an identity on a hub": {Azure{Cloud: StackCloud, Endpoints: stamp, ManagedIdentity: &ManagedIdentity{}}, "does not exist on Azure Stack Hub"},
		"a vault's URL":        {Azure{KMS: &KeyVaultKey{Vault: "https://v.example", Key: "k8s"}}, "azure.kms.vault"},
		"no container":         {Azure{Storage: &BlobContainer{Account: "account"}}, "azure.storage.container: is required"},
	} {
		var problems input.Problems
		c.azure.validate(&problems)
		if len(problems) != min(len(c.want), 1) || !strings.Contains(problems.Error(), c.want) {
			t.Errorf("%s: problems = %q, want %q", name, problems.Lines(), c.want)
		}
	}
}
