package addresses

import (
	"cmp"
	"net/netip"
)

var (
	defaultVNET = netip.MustParsePrefix("10.0.0.0/8")
	// defaultNodes is cut down to its first /16 where it holds no pods.
	defaultNodes = netip.MustParsePrefix("10.240.0.0/12")

	// Unique local addresses: the load balancers give nodes their public ones.
	// aks-engine took a range from the Internet's instead.
	vnetV6         = netip.MustParsePrefix("fd6b:6565:6c73::/48")
	masterSubnetV6 = netip.MustParsePrefix("fd6b:6565:6c73::/64")
	workerSubnetV6 = netip.MustParsePrefix("fd6b:6565:6c73:1::/64")
)

// makeSubnets lays out a generated VNET.
func (p *planner) makeSubnets() {
	r, plan := p.req, &p.plan
	space, field := p.nodeSpace()
	masters, workers := space, netip.Prefix{}
	switch {
	case r.ScaleSetMasters && space.Bits() >= smallestSubnet && (!r.Masters.Subnet.IsValid() || !r.WorkerSubnet.IsValid()):
		p.problems.Add(field, "%s cannot be split into a subnet for scale-set masters and one for pools; use a larger range", space)
		return
	case r.ScaleSetMasters:
		masters = netip.PrefixFrom(space.Addr(), max(space.Bits()+1, 16))
		workers = netip.PrefixFrom(add(space.Addr(), size(space)/2), space.Bits()+1)
	case !r.AzureCNI:
		masters = netip.PrefixFrom(space.Addr(), max(space.Bits(), 16))
	}
	plan.MasterSubnet, plan.WorkerSubnet = cmp.Or(r.Masters.Subnet, masters), cmp.Or(r.WorkerSubnet, workers)
	if plan.MasterSubnet.Overlaps(plan.WorkerSubnet) {
		p.problems.Add(workerSubnetField, "the pools' subnet %s overlaps the masters' subnet %s", plan.WorkerSubnet, plan.MasterSubnet)
	}

	plan.VNET = r.VNET
	if !plan.VNET.IsValid() {
		if plan.VNET = p.nodeRange(); covers(defaultVNET, plan.VNET) {
			plan.VNET = defaultVNET
		}
		p.checkRange(vnetField, plan.VNET)
	}
	p.checkInsideVNET(field, plan.MasterSubnet)
	p.checkInsideVNET(workerSubnetField, plan.WorkerSubnet)
	for _, pool := range r.Pools {
		if pool.Subnet.IsValid() && pool.Subnet != p.subnetOf(pool) {
			p.problems.Add(pool.Path+".subnetCidr", "in a generated VNET all pools share %s; to give a pool its own, make the VNET yourself and set vnetSubnetID", p.subnetOf(pool))
		}
	}
	if r.DualStack {
		plan.VNETv6, plan.MasterSubnetV6 = vnetV6, masterSubnetV6
		if plan.WorkerSubnet.IsValid() {
			plan.WorkerSubnetV6 = workerSubnetV6
		}
	}
}

// nodeSpace returns the range that default subnets are cut from, and the field that decided it.
func (p *planner) nodeSpace() (netip.Prefix, string) {
	r := p.req
	switch pods := ofFamily(r.Pods, true); {
	case r.AzureCNI && pods.IsValid():
		return pods, podsField
	case r.VNET.IsValid() && !covers(r.VNET, defaultNodes):
		return r.VNET, vnetField
	}
	return defaultNodes, masterSubnetField
}

// nodeRange returns the smallest range that holds both generated subnets.
func (p *planner) nodeRange() netip.Prefix {
	all := p.plan.MasterSubnet
	for p.plan.WorkerSubnet.IsValid() && !covers(all, p.plan.WorkerSubnet) {
		all = around(all.Addr(), all.Bits()-1)
	}
	return all
}

// adoptSubnets takes what the model says about a custom VNET.
func (p *planner) adoptSubnets() {
	r := p.req
	p.plan.VNET, p.plan.MasterSubnet, p.plan.WorkerSubnet = r.VNET, r.Masters.Subnet, r.WorkerSubnet
	p.checkInsideVNET(workerSubnetField, r.WorkerSubnet)
	for _, g := range p.groups() {
		p.checkInsideVNET(g.Path+".subnetCidr", g.Subnet)
	}
}

func (p *planner) checkInsideVNET(field string, subnet netip.Prefix) {
	if subnet.IsValid() && p.plan.VNET.IsValid() && !covers(p.plan.VNET, subnet) {
		p.problems.Add(field, "the subnet %s lies outside the VNET %s (masterProfile.vnetCidr)", subnet, p.plan.VNET)
	}
}

// subnetOf returns the range of a pool's subnet, or zero if only Azure knows it.
func (p *planner) subnetOf(pool Group) netip.Prefix {
	switch {
	case !p.customVNET():
		return cmp.Or(p.plan.WorkerSubnet, p.plan.MasterSubnet)
	case p.sharesMasterSubnet(pool):
		return cmp.Or(p.plan.MasterSubnet, pool.Subnet)
	}
	return cmp.Or(pool.Subnet, p.plan.WorkerSubnet)
}
