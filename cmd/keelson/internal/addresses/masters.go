package addresses

import (
	"cmp"
	"fmt"
	"net/netip"
)

const (
	// balancerOffset is how far the internal load balancer lies above the first
	// master, which leaves room to grow to five.
	balancerOffset = 10
	mostMasters    = 5
)

// placeMasters gives static addresses to the masters and their load balancer.
func (p *planner) placeMasters() {
	r := p.req
	first, balancer := r.FirstMaster, r.InternalLoadBalancer
	if r.ScaleSetMasters {
		p.placeScaleSetBalancer()
		return
	}
	if !first.IsValid() {
		if !p.plan.MasterSubnet.IsValid() {
			p.problems.Add(firstMasterField, "is required in a custom VNET: give a free address near the end of the masters' subnet, or that subnet's range in masterProfile.subnetCidr")
			return
		}
		first = nearEnd(p.plan.MasterSubnet, 5)
	}
	for i := range mostMasters {
		address := add(first, int64(i))
		p.plan.MasterPlaces = append(p.plan.MasterPlaces, address)
		if i < r.Masters.Count {
			p.plan.Masters = append(p.plan.Masters, address)
		}
	}
	for i, address := range p.plan.Masters {
		if !p.checkStatic(firstMasterField, fmt.Sprintf("master %d", i), address, first) {
			return
		}
	}
	if next := add(first, mostMasters); r.Jumpbox && next != balancer && isUsable(cmp.Or(p.plan.MasterSubnet, around(first, 24)), next) {
		p.plan.Jumpbox = next
	}
	switch offset := number(cmp.Or(balancer, first)) - number(first); {
	case r.Masters.Count <= 1:
	case !balancer.IsValid():
		p.setBalancer(firstMasterField, add(first, balancerOffset), first)
	case offset >= 0 && offset < int64(r.Masters.Count):
		p.problems.Add(balancerField, "%s is also the address of master %d", balancer, offset)
	default:
		p.setBalancer(balancerField, balancer, balancer)
	}
}

// placeScaleSetBalancer places the only static address that scale-set masters have.
func (p *planner) placeScaleSetBalancer() {
	r, plan := p.req, &p.plan
	switch {
	case r.InternalLoadBalancer.IsValid():
		p.setBalancer(balancerField, r.InternalLoadBalancer, r.InternalLoadBalancer)
	case plan.MasterSubnet.IsValid():
		p.setBalancer(masterSubnetField, nearEnd(plan.MasterSubnet, 10), netip.Addr{})
	case r.FirstMaster.IsValid():
		p.setBalancer(firstMasterField, add(r.FirstMaster, balancerOffset), r.FirstMaster)
	case plan.VNET.IsValid():
		plan.InternalLoadBalancer = nearEnd(netip.PrefixFrom(plan.VNET.Addr(), max(plan.VNET.Bits(), 16)), 10)
		plan.Warnings.Add(balancerField, "is %s, as in aks-engine; Azure will refuse it unless it lies in the masters' subnet. Set this field, or that subnet's range in masterProfile.subnetCidr", plan.InternalLoadBalancer)
	default:
		p.problems.Add(balancerField, "is required for scale-set masters in a custom VNET: give a free address in the masters' subnet, or that subnet's range in masterProfile.subnetCidr")
	}
}

func (p *planner) setBalancer(field string, address, given netip.Addr) {
	p.plan.InternalLoadBalancer = address
	p.checkStatic(field, "the internal load balancer", address, given)
}

// nearEnd returns an address that dynamic allocation, which counts upwards,
// reaches last: the given host of the last /24, or one near the end of a small subnet.
func nearEnd(subnet netip.Prefix, host int64) netip.Addr {
	if subnet.Bits() < 24 {
		return add(subnet.Addr(), size(subnet)-256+host)
	}
	return add(subnet.Addr(), max(reservedAtStart, size(subnet)-17))
}

// checkStatic reports whether an address can be used in the masters' subnet.
// given is the address in the model that it was derived from.
func (p *planner) checkStatic(field, owner string, address, given netip.Addr) bool {
	known, what := p.plan.MasterSubnet, "subnet"
	if !known.IsValid() {
		known, what = p.plan.VNET, "VNET"
	}
	switch {
	case known.IsValid() && !isUsable(known, address):
		p.problems.Add(field, "%s would be at %s, but the %s %s can use only %s to %s; %s",
			owner, address, what, known, firstUsable(known), lastUsable(known), advice(known))
	case !p.plan.MasterSubnet.IsValid() && address != given && address.Compare(lastUsable(around(given, 24))) > 0:
		// A subnet can end at any /24, and the model does not say that this one goes on.
		p.problems.Add(field, "%s would be at %s, past the last usable address of %s, where the subnet may end; %s, or give the subnet's range in masterProfile.subnetCidr",
			owner, address, around(given, 24), advice(around(given, 24)))
	default:
		return true
	}
	return false
}

func advice(subnet netip.Prefix) string {
	if size(subnet) < reserved+balancerOffset+1 {
		return "use a larger subnet, or set masterProfile.internalLoadBalancerIP"
	}
	return fmt.Sprintf("%s fits", nearEnd(subnet, 5))
}

// statics returns every static address of the plan.
func (p *planner) statics() []netip.Addr {
	all := append([]netip.Addr{}, p.plan.Masters...)
	if p.plan.InternalLoadBalancer.IsValid() {
		all = append(all, p.plan.InternalLoadBalancer)
	}
	if p.plan.Jumpbox.IsValid() {
		all = append(all, p.plan.Jumpbox)
	}
	return all
}
