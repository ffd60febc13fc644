package deployment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"keelson/test/armexpand"
	"keelson/test/lab/layout"
)

// Jumpbox is the role of a machine that belongs to no pool.
const Jumpbox = "jumpbox"

func (t *translation) addMachines() {
	for _, vm := range all[profile](t, MachineType) {
		var nics []named[networkInterface]
		for _, nic := range vm.is.NetworkProfile.NetworkInterfaces {
			nics = append(nics, named[networkInterface]{path.Base(string(nic.ID)), need[networkInterface](t, nic)})
		}
		var own []named[json.RawMessage]
		for _, e := range t.resources {
			if strings.EqualFold(e.Type, ExtensionType) && layout.IsWithin(e.ID, vm.ID) {
				own = append(own, named[json.RawMessage]{path.Base(e.ID), e.Properties})
			}
		}
		is := layout.VM{
			ResourceID: vm.ID, Name: vm.Name, ComputerName: vm.is.OSProfile.ComputerName, Size: vm.is.HardwareProfile.VMSize, Properties: public(vm.Properties),
		}
		t.addMachine(vm.Resource, is, vm.is, nics, own)
	}
	for _, set := range all[scaleSet](t, ScaleSetType) {
		for _, m := range t.sets[set.id].members {
			t.addInstance(set, m)
		}
	}
}

func (t *translation) addInstance(set resource[scaleSet], m member) {
	var applied scaleSet
	var p profile
	if err := errors.Join(json.Unmarshal(m.model.Properties, &applied), json.Unmarshal(applied.VirtualMachineProfile, &p)); err != nil {
		t.fail("%s: %w", set.Name, err)
	}
	is := layout.VM{
		ResourceID: instanceID(set.ID, m.id), Name: fmt.Sprint(set.Name, "_", m.id), ScaleSet: set.ID, Instance: m.id,
		ComputerName: layout.InstanceName(p.OSProfile.ComputerNamePrefix, m.id), Size: m.model.SKU.Name, Properties: public(applied.VirtualMachineProfile),
		Outdated: m.model.SKU.Name != set.SKU.Name || !bytes.Equal(applied.VirtualMachineProfile, set.is.VirtualMachineProfile),
	}
	t.addMachine(set.Resource, is, p, p.NetworkProfile.NetworkInterfaceConfigurations, p.ExtensionProfile.Extensions)
}

func roleOf(r armexpand.Resource) string { return cmp.Or(r.Tags["poolName"], Jumpbox) }

func properties[P any](list []named[P]) (bare []P) {
	for _, item := range list {
		bare = append(bare, item.Properties)
	}
	return bare
}

func (t *translation) addMachine(r armexpand.Resource, vm layout.VM, p profile, nics []named[networkInterface], extensions []named[json.RawMessage]) {
	if len(nics) != 1 {
		t.fail("%s has %d network interfaces, and the lab's hosts have one", vm.Name, len(nics))
		return
	}
	vm.Location, vm.Tags, vm.Interface = r.Location, r.Tags, nics[0].Name
	vm.AvailabilitySet, vm.Forwarding = p.AvailabilitySet.ID, nics[0].Properties.EnableIPForwarding
	vm.UniqueID, vm.Image, vm.Windows = t.uniqueID(vm.ResourceID), string(p.StorageProfile.ImageReference), p.OSProfile.LinuxConfiguration == nil
	if len(r.Zones) > 0 {
		vm.Zone = r.Zones[vm.Instance%len(r.Zones)]
	}
	for _, identity := range slices.Sorted(maps.Keys(r.Identity.UserAssignedIdentities)) {
		vm.Identities = append(vm.Identities, string(idOf(identity)))
	}
	m := layout.Machine{Name: strings.ToLower(vm.ComputerName), Role: roleOf(r), AdminUser: p.OSProfile.AdminUsername, VM: vm}
	// A single machine boots before its extension says which version it is to run.
	m.Bare, m.Kubernetes = m.Role == Jumpbox, t.cluster().Versions.Kubernetes
	if !vm.Windows {
		for _, key := range p.OSProfile.LinuxConfiguration.SSH.PublicKeys {
			m.AuthorizedKeys = append(m.AuthorizedKeys, key.KeyData)
		}
	}
	m.Lasting = map[int]string{}
	for _, disk := range p.StorageProfile.DataDisks {
		if m.Disks = append(m.Disks, disk.LUN); disk.ManagedDisk.ID != "" {
			m.Lasting[disk.LUN] = t.uniqueID(string(disk.ManagedDisk.ID))
		}
	}
	t.connect(&m, nics[0].Properties)
	for _, e := range extensions {
		t.extend(&m, e)
	}
	t.useResolvers(&m, nics[0].Properties.DNSSettings.DNSServers)
	if stamp := t.layout.Cloud.Stamp; stamp != nil {
		// The guest agent has OpenSSL write the file, which puts a PFX's attributes first.
		content := append([]byte("Bag Attributes: <Empty Attributes>\n"), stamp.Authority.PEM()...)
		m.Files = append(m.Files, layout.File{Path: StampAuthority, Content: content, Mode: 0o600})
	}
	t.layout.Machines = append(t.layout.Machines, m)
}

// connect gives a machine the addresses, the way out and the rules of its interface.
func (t *translation) connect(m *layout.Machine, nic networkInterface) {
	vm, which := m.VM.ResourceID, lowest
	if m.VM.ScaleSet != "" {
		which = scattered
	}
	primary, addresses := t.address(holderOf(m.VM), nic, which)
	s := t.subnet(primary.Subnet)
	m.Address, m.Secondary, m.Subnet, m.VM.SubnetID = addresses[0], addresses[1:], s.AddressPrefix, string(primary.Subnet.ID)
	for _, joined := range slices.Concat(primary.LoadBalancerBackendAddressPools, primary.LoadBalancerInboundNATRules) {
		t.members[joined.ID] = append(t.members[joined.ID], m.Address)
	}

	own := t.publicIPs[primary.PublicIPAddress.ID]
	if primary.PublicIPAddressConfiguration != nil {
		own = t.lease(idOf(vm).child("publicIPAddresses", "own"), layout.PublicAddresses, lowest)
	}
	if own.IsValid() {
		everything := layout.Balancer{Frontend: netip.AddrPortFrom(own, 0), Backends: []netip.AddrPort{netip.AddrPortFrom(m.Address, 0)}}
		t.layout.Network.Balancers = append(t.layout.Network.Balancers, everything)
	}
	m.Outbound, m.Isolated = t.wayOut(s, own, primary.LoadBalancerBackendAddressPools)
	m.Unrouted, m.VM.Public = s.RouteTable.ID == "", own
	for _, pool := range primary.LoadBalancerBackendAddressPools {
		m.VM.Pools = append(m.VM.Pools, string(pool.ID))
		if from := t.outbound[pool.ID]; from.IsValid() {
			m.VM.Outbound = append(m.VM.Outbound, from)
		}
	}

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

// useResolvers does what DHCP would with an interface's own DNS servers.
func (t *translation) useResolvers(m *layout.Machine, servers []netip.Addr) {
	m.VM.DNSServers = servers
	var text []byte
	for _, server := range servers {
		if server == layout.WireServer {
			server = layout.Resolver
		}
		if !server.Is4() || !server.IsGlobalUnicast() {
			t.fail("the lab cannot have a DNS server at %s", server)
		}
		text = fmt.Appendf(text, "nameserver %s\n", server)
		if network := &t.layout.Network; !slices.Contains(network.Resolvers, server) {
			network.Resolvers = append(network.Resolvers, server)
		}
	}
	if text != nil {
		m.Files = append(m.Files, layout.File{Path: "/etc/resolv.conf", Content: text, Mode: 0o644})
	}
}

// wayOut follows Azure's order. A user's own routes or subnet are taken to lead
// out, from an address that the template does not know.
func (t *translation) wayOut(s subnet, own netip.Addr, pools []link) (from netip.Addr, none bool) {
	if s.ownGateway {
		return layout.OwnGateway, false
	}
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
