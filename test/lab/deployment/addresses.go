package deployment

import (
	"net/netip"
	"slices"
	"strings"

	"keelson/test/lab/layout"
)

func (t *translation) addPublicIPs() {
	for _, ip := range all[publicIP](t, publicIPType) {
		if ip.is.PublicIPAddressVersion == "IPv6" {
			continue
		}
		t.publicIPs[ip.id] = t.lease(layout.PublicAddresses)
		if label := ip.is.DNSSettings.DomainNameLabel; label != "" {
			t.layout.Network.Names[t.publicName(label, ip.Location)] = t.publicIPs[ip.id]
		}
	}
}

// publicName takes the cloud's suffix from the kubeconfig, as no template has it.
func (t *translation) publicName(label, location string) string {
	start := strings.ToLower(label + "." + location + ".")
	if strings.HasPrefix(t.folder.Server, start) {
		return t.folder.Server
	}
	return start + "cloudapp.azure.com"
}

func (t *translation) addSubnets() {
	for _, vnet := range all[virtualNetwork](t, virtualNetworkType) {
		t.space = append(t.space, vnet.is.AddressSpace.AddressPrefixes...)
		for _, s := range vnet.is.Subnets {
			if i := slices.IndexFunc(s.Properties.AddressPrefixes, is4); i >= 0 {
				s.Properties.AddressPrefix = s.Properties.AddressPrefixes[i]
			}
			t.subnets[vnet.id.child("subnets", s.Name)] = s.Properties
		}
	}
	if len(t.space) == 0 {
		t.space = append(t.space, t.folder.Subnet())
	}
	// Azure counts the ranges of a route table, and so those of pods, as the VNET's.
	t.space = append(t.space, t.folder.Master().Network.PodCIDRs...)
}

func is4(p netip.Prefix) bool { return p.Addr().Is4() }

// subnet returns one of the template's, or stands in for one of the user's own.
func (t *translation) subnet(to link) subnet {
	if s, ok := t.subnets[to.ID]; ok {
		return s
	}
	if len(t.subnets) > 0 {
		t.fail("the template's VNET has no subnet %s", to.ID)
	}
	return subnet{AddressPrefix: t.folder.Subnet()}
}

// reserveStaticAddresses comes before any dynamic address is handed out.
func (t *translation) reserveStaticAddresses() {
	var configurations []named[ipConfiguration]
	for _, nic := range all[networkInterface](t, interfaceType) {
		configurations = append(configurations, nic.is.IPConfigurations...)
	}
	for _, lb := range all[loadBalancer](t, loadBalancerType) {
		configurations = append(configurations, lb.is.FrontendIPConfigurations...)
	}
	for _, c := range configurations {
		if address := c.Properties.PrivateIPAddress; address.Is4() {
			if within := t.subnet(c.Properties.Subnet).AddressPrefix; !within.Contains(address) {
				t.fail("the static address %s is outside its subnet, %s", address, within)
			} else if !t.leases.Reserve(address) {
				t.fail("the static address %s is claimed twice", address)
			}
		}
	}
}

// privateAddress returns a configuration's static address, or a new dynamic one.
func (t *translation) privateAddress(c ipConfiguration) netip.Addr {
	if c.PrivateIPAddress.IsValid() {
		return c.PrivateIPAddress
	}
	return t.lease(t.subnet(c.Subnet).AddressPrefix)
}

func (t *translation) lease(subnet netip.Prefix) netip.Addr {
	address, err := t.leases.Next(subnet)
	t.errs = append(t.errs, err)
	return address
}
