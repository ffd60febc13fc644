package deployment

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"keelson/test/lab/layout"
)

func (t *translation) addPublicIPs() {
	for _, ip := range all[publicIP](t, publicIPType) {
		if ip.is.PublicIPAddressVersion == "IPv6" {
			continue
		}
		t.publicIPs[ip.id] = t.lease(ip.id, layout.PublicAddresses, lowest)
		if label := ip.is.DNSSettings.DomainNameLabel; label != "" {
			t.layout.Network.Names[t.publicName(label, ip.Location)] = t.publicIPs[ip.id]
		}
	}
}

// publicName takes the cloud's suffix from the API's names, as no resource has it.
func (t *translation) publicName(label, location string) string {
	start := strings.ToLower(label + "." + location + ".")
	for _, name := range slices.Backward(t.cluster().ControlPlane.Names) {
		if name = strings.ToLower(name); strings.HasPrefix(name, start) {
			return name
		}
	}
	return start + "cloudapp.azure.com"
}

// addressInterfaces gives each interface its addresses, which it keeps while it has no machine.
func (t *translation) addressInterfaces() {
	for _, nic := range all[networkInterface](t, interfaceType) {
		t.address(nic.id, nic.is, lowest)
	}
}

// address returns an interface's primary IPv4 configuration, and its addresses with the primary one first.
func (t *translation) address(holder id, nic networkInterface, which choice) (ipConfiguration, []netip.Addr) {
	configurations := slices.DeleteFunc(properties(nic.IPConfigurations), func(c ipConfiguration) bool { return c.PrivateIPAddressVersion == "IPv6" })
	i := slices.IndexFunc(configurations, func(c ipConfiguration) bool { return c.Primary || len(configurations) == 1 })
	if i < 0 {
		t.fail("%s has no primary IPv4 configuration", holder)
		return ipConfiguration{}, []netip.Addr{{}}
	}
	for _, server := range nic.DNSSettings.DNSServers {
		t.leases.Reserve(server)
	}
	primary := configurations[i]
	addresses := []netip.Addr{t.privateAddress(holder, primary, which)}
	for n, secondary := range slices.Delete(configurations, i, i+1) {
		addresses = append(addresses, t.privateAddress(holder.secondary(n), secondary, which))
	}
	return primary, addresses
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
		t.space = append(t.space, layout.Subnet(t.cluster()))
		if t.own.Range.IsValid() {
			t.space = append(t.space, t.own.Range)
		}
	}
	// Azure counts the ranges of a route table, and so those of pods, as the VNET's.
	t.space = append(t.space, t.cluster().Network.PodCIDRs...)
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
	return t.ownSubnet(to.ID)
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

// reserveDynamicAddresses keeps for their holders the ones that were handed out before.
func (t *translation) reserveDynamicAddresses() {
	for _, holder := range slices.Sorted(maps.Keys(t.addresses)) {
		if address := t.addresses[holder]; address.IsValid() && !t.leases.Reserve(address) {
			t.fail("the address %s is in use", address)
		}
	}
}

// A choice says which free address a new holder gets.
type choice bool

const (
	lowest    choice = false
	scattered choice = true
)

// privateAddress returns a configuration's static address, unless a test has
// moved its holder, or else a dynamic one.
func (t *translation) privateAddress(holder id, c ipConfiguration, which choice) netip.Addr {
	chosen, known := t.addresses[holder]
	if c.PrivateIPAddress.IsValid() && !known {
		return c.PrivateIPAddress
	}
	if known && !chosen.IsValid() {
		which = scattered // the lowest might be the one that it is leaving
	}
	return t.lease(holder, t.subnet(c.Subnet).AddressPrefix, which)
}

// lease returns the address that a holder has, or gives it one.
func (t *translation) lease(holder id, subnet netip.Prefix, which choice) netip.Addr {
	address := cmp.Or(t.held[holder], t.addresses[holder])
	var err error
	switch {
	case address.IsValid() && !subnet.Contains(address):
		t.fail("the address %s is outside its subnet, %s", address, subnet)
	case address.IsValid():
	case holder == visitor: // whenever it comes, the machines draw the same
		address, err = t.leases.Scatter(subnet, 1000)
	case which == scattered:
		t.draws++
		address, err = t.leases.Scatter(subnet, t.draws)
	default:
		address, err = t.leases.Next(subnet)
	}
	t.errs, t.held[holder] = append(t.errs, err), address
	return address
}

// crowdSize is the most pods that a node can have.
const crowdSize = 250

// crowd gives secondary addresses to the machines that are to carry some and have none.
func (t *translation) crowd() {
	for i, m := range t.layout.Machines {
		if m.Crowded && len(m.Secondary) == 0 {
			for n := range crowdSize {
				m.Secondary = append(m.Secondary, t.lease(holderOf(m.VM).secondary(n), m.Subnet, scattered))
			}
			t.layout.Machines[i] = m
		}
	}
}

// visitor holds layout.Network.Visitor.
const visitor id = "visitor"

// holderOf names the holder of a machine's primary address: an instance, or a single machine's interface.
func holderOf(vm layout.VM) id {
	if vm.ScaleSet != "" {
		return idOf(vm.ResourceID)
	}
	return idOf(layout.GroupOf(vm.ResourceID) + "/providers/" + interfaceType + "/" + vm.Interface)
}

func (i id) secondary(n int) id { return i.child("secondary", strconv.Itoa(n)) }
