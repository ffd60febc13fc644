package templates

import (
	"os"
	"path/filepath"
	"strings"
)

// Places in a model.
const (
	kc     = "properties.orchestratorProfile.kubernetesConfig."
	master = "properties.masterProfile."
	pools  = "properties.agentPoolProfiles"
	pool   = pools + ".0."
	second = pools + ".1."
)

// Resources of the user's.
const (
	subscription = "11111111-1111-1111-1111-111111111111"
	tenant       = "22222222-2222-2222-2222-222222222222"
	theirGroup   = "/subscriptions/" + subscription + "/resourceGroups/theirs/providers/"
	theirVNET    = theirGroup + "Microsoft.Network/virtualNetworks/shared"
	theirVault   = theirGroup + "Microsoft.KeyVault/vaults/vault"
	someGUID     = "33333333-3333-4333-8333-333333333333"
)

var reportNames = []string{"minimal", "rbac-off", "hybrid-custom-vnet", "nat-authorized-ranges", "vmss-masters-kms"}

func report(name string) []byte {
	text, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	if err != nil {
		panic(err)
	}
	return text
}

func sshKey() string {
	return parse(report("minimal")).at("properties.linuxProfile.ssh.publicKeys.0.keyData").String()
}

// A change edits a model.
type change func(tree)

// with sets paths to values, in turn.
func with(pathsAndValues ...any) change {
	return func(m tree) {
		for i := 0; i < len(pathsAndValues); i += 2 {
			m.set(pathsAndValues[i].(string), pathsAndValues[i+1])
		}
	}
}

// onAll sets a field of the masters and of every pool.
func onAll(field string, value any) change {
	return func(m tree) {
		m.set(master+field, value)
		onPools(field, value)(m)
	}
}

func onPools(field string, value any) change {
	return func(m tree) {
		for _, p := range m.at(pools).list() {
			p.set(field, value)
		}
	}
}

// model is the minimal report, changed.
func model(name string, changes ...change) *cluster { return modelFrom("minimal", name, changes...) }

func modelFrom(base, name string, changes ...change) *cluster {
	m := parse(report(base))
	for _, c := range changes {
		c(m)
	}
	return &cluster{name: name, model: m.json()}
}

func addPool(fields object) change {
	return func(m tree) { m.set(pools, append(m.at(pools).value.([]any), fields)) }
}

func windowsPool(m tree) {
	addPool(object{"name": "win", "count": 2, "vmSize": "Standard_D4s_v3", "osType": "Windows"})(m)
	m.set("properties.windowsProfile", object{"adminUsername": "azureuser", "adminPassword": "Some-Passw0rd"})
}

func customVNET(m tree) {
	with(master+"vnetSubnetID", theirVNET+"/subnets/masters", master+"vnetCidr", "10.100.0.0/16", master+"subnetCidr", "10.100.0.0/21")(m)
	onPools("vnetSubnetID", theirVNET+"/subnets/workers")(m)
}

func servicePrincipal(m tree) {
	with(kc+"useManagedIdentity", false, "properties.servicePrincipalProfile", object{"clientId": someGUID, "secret": "some-secret", "objectId": someGUID})(m)
}

func stackHub(m tree) {
	servicePrincipal(m)
	with("location", "local", "properties.customCloudProfile.portalURL", "https://portal.local.stamp.example")(m)
}

func jumpbox(m tree) {
	m.set(kc+"privateCluster", object{"enabled": true, "jumpboxProfile": object{"name": "jump", "vmSize": "Standard_B2s"}})
}

func inVault(name string) object { return object{"vaultID": theirVault, "secretName": name} }

// refusedByName reports whether keelson's refusal names a field of the model.
func (c *cluster) refusedByName() bool {
	_, err := os.Stat(c.path("azuredeploy.json"))
	return c.exit == 2 && err != nil && (strings.Contains(c.output, "properties.") || strings.Contains(c.output, "apiVersion"))
}

const scaleSets, availabilitySet = "VirtualMachineScaleSets", "AvailabilitySet"

// awkward is text that every layer between the model and the node would take for syntax.
const awkward = "[concat('a', \"b\")] $(touch pwned) `touch pwned` ${HOME} %PATH% \\n \\ & | ; # : {x} é€😀 \t\r\nEND_OF_CONFIG\n__location__ __secret0__ __late0__ !!binary\n\n"
