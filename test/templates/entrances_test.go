package templates

import (
	"strings"
	"testing"
)

// destinations returns the machines that the named security rule leads to.
func (c *cluster) destinations(rule string) string {
	p := c.find(c.OfType(groupType)[0].ID + "/securityRules/" + rule).at("properties")
	return strings.Trim(p.at("destinationAddressPrefixes").String(), "[]") + p.at("destinationAddressPrefix").String()
}

func TestTheAPIAndSSHAreOpenOnlyOnMastersAndTheJumpbox(t *testing.T) {
	const five = "10.240.255.5 10.240.255.6 10.240.255.7 10.240.255.8 10.240.255.9"
	public := with(pool+"enableVMSSNodePublicIP", true, kc+"sshAuthorizedIPRanges", "203.0.113.9")
	masterSet := with(master+"availabilityProfile", scaleSets)
	cases := []struct {
		*cluster
		want  string
		warns bool
	}{
		// The rules are the same at every count, so growing needs no new ones.
		{model("one", public), five, false},
		{model("five", public, with(master+"count", 5, kc+"authorizedIPRanges", "192.0.2.0/24")), five, false},
		{model("jumpbox", public, jumpbox, with(kc+"authorizedIPRanges", "192.0.2.0/24")), five + " 10.240.255.10", false},
		{model("scale set", public, masterSet), "10.240.0.0/16", false},
		{model("own subnet", public, masterSet, customVNET), "10.100.0.0/21", false},
		{model("shared subnet", public, masterSet, customVNET, onPools("vnetSubnetID", theirVNET+"/subnets/masters")), "10.100.0.0/21", true},
		{model("unknown subnet", public, masterSet, customVNET, with(master+"subnetCidr", nil)), "VirtualNetwork", true},
	}
	var all []*cluster
	for _, c := range cases {
		all = append(all, c.cluster)
	}
	deploy(t, all...)
	checkTypes(t, all...)
	for _, c := range cases {
		same(t, c.name, []string{c.destinations("allow_kube_tls"), c.destinations("allow_ssh")}, []string{c.want, c.want})
		same(t, c.name+": a warning", strings.Contains(c.output, "also open ports 443 and 22"), c.warns)
	}
	has(t, "the jumpbox", cases[2].first("").nic, "ipConfigurations.0.properties.privateIPAddress", "10.240.255.10")
}
