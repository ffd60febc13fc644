package arm

import (
	"fmt"
	"slices"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm/expr"
	"keelson/cmd/keelson/internal/arm/resource"
)

func (c cluster) interfaceName(role apimodel.Role, i int) expr.Value {
	return expr.Text(fmt.Sprint(c.machinePrefix(role), "nic-", i))
}

// networkInterface returns what all interfaces of a role have in common.
func (b *builder) networkInterface(role apimodel.Role) resource.Interface {
	nic := resource.Interface{Accelerated: apimodel.On(role.AcceleratedNetworking), Forwarding: b.routed(), SecurityGroup: b.interfaceSecurity()}
	if dns := b.m.Linux.NodesDNS; dns != nil && dns.Server.IsValid() {
		nic.DNS = &resource.InterfaceDNS{Servers: []expr.Value{expr.Text(dns.Server.String())}}
	}
	add := func(name string, ip resource.IPConfiguration) {
		nic.IPConfigurations = append(nic.IPConfigurations, resource.Named[resource.IPConfiguration]{Name: expr.Text(name), Properties: ip})
	}
	plain := resource.IPConfiguration{Subnet: resource.Link{ID: b.subnetID(role)}}
	if !role.ScaleSet() {
		plain.Allocation = "Dynamic"
	}

	primary, v6 := plain, plain
	primary.Primary, v6.Version = true, "IPv6"
	public, internal := b.balancersOf(role)
	if public != nil {
		primary.Pools = append(primary.Pools, public.poolLink(""))
		if b.outboundRules() {
			v6.Pools = append(v6.Pools, public.poolLink(ipv6Suffix))
		}
	}
	if internal != nil {
		primary.Pools = append(primary.Pools, internal.poolLink(""))
	}
	if pool := role.Pool; pool != nil {
		for _, id := range pool.BackendPoolIDs {
			primary.Pools = append(primary.Pools, resource.Link{ID: expr.Text(id)})
		}
		if pool.NodePublicIP {
			primary.InstanceIP = &resource.InstanceAddress{Name: "publicip", SKU: standard}
		}
	}
	add("ipconfig1", primary)
	// Azure CNI gives each pod one of these.
	for i := 2; i <= b.m.NICAddresses(role.Machines); i++ {
		add(fmt.Sprint("ipconfig", i), plain)
	}
	if b.m.Features.DualStack {
		add("ipconfigv6", v6)
	}
	return nic
}

// interfaceSecurity puts the security group on interfaces where the subnet is the user's.
func (c cluster) interfaceSecurity() resource.Link {
	if !c.m.CustomVNET() {
		return resource.Link{}
	}
	return resource.Link{ID: c.securityGroupID()}
}

// interfaceNeeds returns what a role's interfaces wait for.
func (b *builder) interfaceNeeds(role apimodel.Role) []expr.Value {
	needs := []expr.Value{b.networkReady()}
	if public, _ := b.balancersOf(role); public != nil {
		needs = append(needs, loadBalancers.id(public.name))
	}
	return append(needs, b.staticHolders(role.Pool != nil)...)
}

// staticHolders returns the resources that claim static addresses. Whatever
// takes a dynamic one waits for them, or Azure might hand it one of theirs. They
// go by name: every pool lists them, and ids would take six times the room.
func (b *builder) staticHolders(withMasters bool) []expr.Value {
	var holders []expr.Value
	if b.Addresses.InternalLoadBalancer.IsValid() {
		holders = append(holders, expr.Text(b.internalBalancer()))
	}
	if b.Addresses.Jumpbox.IsValid() {
		holders = append(holders, interfaces.id(jumpboxInterfaceName(b.jumpbox())))
	}
	for i := 0; withMasters && i < len(b.Addresses.Masters); i++ {
		holders = append(holders, b.interfaceName(b.roles[0], i))
	}
	return holders
}

// masterInterface gives a master its static address and its way in for SSH.
func (b *builder) masterInterface(nic resource.Interface, i int) resource.Interface {
	nic.IPConfigurations = slices.Clone(nic.IPConfigurations)
	primary := &nic.IPConfigurations[0].Properties
	primary.Allocation, primary.Address = "Static", expr.Text(b.Addresses.Masters[i].String())
	if public, _ := b.balancersOf(b.roles[0]); b.public() {
		primary.NATRules = []resource.Link{public.link("inboundNatRules", b.sshRuleName(i))}
	}
	return nic
}
