package deployment

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"keelson/test/armexpand"
	"keelson/test/lab/layout"
)

// Jumpbox is the role of a machine that belongs to no pool.
const Jumpbox = "jumpbox"

func (t *translation) addMachines() {
	extensions := all[extension](t, extensionType)
	for _, vm := range all[profile](t, virtualMachineType) {
		var nics []networkInterface
		for _, nic := range vm.is.NetworkProfile.NetworkInterfaces {
			nics = append(nics, need[networkInterface](t, nic))
		}
		var own []extension
		for _, e := range extensions {
			if strings.HasPrefix(string(e.id), string(vm.id)+"/") {
				own = append(own, e.is)
			}
		}
		t.addMachine(vm.Resource, vm.is.OSProfile.ComputerName, vm.is, nics, own)
	}
	for _, set := range all[scaleSet](t, scaleSetType) {
		p := set.is.VirtualMachineProfile
		for i := range set.SKU.Capacity {
			name := layout.InstanceName(p.OSProfile.ComputerNamePrefix, i)
			t.addMachine(set.Resource, name, p, properties(p.NetworkProfile.NetworkInterfaceConfigurations), properties(p.ExtensionProfile.Extensions))
		}
	}
}

func properties[P any](list []named[P]) (bare []P) {
	for _, item := range list {
		bare = append(bare, item.Properties)
	}
	return bare
}

func (t *translation) addMachine(r armexpand.Resource, name string, p profile, nics []networkInterface, extensions []extension) {
	if p.OSProfile.LinuxConfiguration == nil {
		return
	}
	if len(nics) != 1 {
		t.fail("%s has %d network interfaces, and the lab's hosts have one", name, len(nics))
		return
	}
	m := layout.Machine{Name: strings.ToLower(name), Role: cmp.Or(r.Tags["poolName"], Jumpbox), AdminUser: p.OSProfile.AdminUsername}
	m.Bare = m.Role == Jumpbox
	for _, disk := range p.StorageProfile.DataDisks {
		m.Disks = append(m.Disks, disk.LUN)
	}
	t.connect(&m, nics[0])
	for _, e := range extensions {
		t.extend(&m, e)
	}
	t.layout.Machines = append(t.layout.Machines, m)
}

// connect gives a machine the addresses, the way out and the rules of its interface.
func (t *translation) connect(m *layout.Machine, nic networkInterface) {
	configurations := slices.DeleteFunc(properties(nic.IPConfigurations), func(c ipConfiguration) bool { return c.PrivateIPAddressVersion == "IPv6" })
	i := slices.IndexFunc(configurations, func(c ipConfiguration) bool { return c.Primary || len(configurations) == 1 })
	if i < 0 {
		t.fail("%s has no primary IPv4 configuration", m.Name)
		return
	}
	primary := configurations[i]
	s := t.subnet(primary.Subnet)
	m.Address, m.Subnet = t.privateAddress(primary), s.AddressPrefix
	for _, secondary := range slices.Delete(configurations, i, i+1) {
		m.Secondary = append(m.Secondary, t.privateAddress(secondary))
	}
	for _, joined := range slices.Concat(primary.LoadBalancerBackendAddressPools, primary.LoadBalancerInboundNATRules) {
		t.members[joined.ID] = append(t.members[joined.ID], m.Address)
	}

	own := t.publicIPs[primary.PublicIPAddress.ID]
	if primary.PublicIPAddressConfiguration != nil {
		own = t.lease(layout.PublicAddresses)
	}
	if own.IsValid() {
		everything := layout.Balancer{Frontend: netip.AddrPortFrom(own, 0), Backends: []netip.AddrPort{netip.AddrPortFrom(m.Address, 0)}}
		t.layout.Network.Balancers = append(t.layout.Network.Balancers, everything)
	}
	m.Outbound, m.Isolated = t.wayOut(s, own, primary.LoadBalancerBackendAddressPools)

	for _, group := range []link{s.NetworkSecurityGroup, nic.NetworkSecurityGroup} {
		if group.ID != "" {
			m.SecurityGroups = append(m.SecurityGroups, t.securityGroup(need[securityGroup](t, group)))
		}
	}
	if len(m.SecurityGroups) == 0 {
		// Standard addresses admit nothing that no rule allows.
		m.SecurityGroups = append(m.SecurityGroups, t.securityGroup(securityGroup{}))
	}
}

// wayOut follows Azure's order. A user's own routes or subnet are taken to lead
// out, from an address that the template does not know.
func (t *translation) wayOut(s subnet, own netip.Addr, pools []link) (from netip.Addr, none bool) {
	if s.NATGateway.ID != "" {
		for _, ip := range need[natGateway](t, s.NATGateway).PublicIPAddresses {
			from = cmp.Or(from, t.publicIPs[ip.ID])
		}
		return from, !from.IsValid()
	}
	from = own
	for _, pool := range pools {
		from = cmp.Or(from, t.outbound[pool.ID])
	}
	_, generatedRoutes := follow[struct{}](t, s.RouteTable)
	usersRoutes := s.RouteTable.ID != "" && !generatedRoutes
	private := s.DefaultOutboundAccess != nil && !*s.DefaultOutboundAccess
	return from, !from.IsValid() && private && !usersRoutes
}
