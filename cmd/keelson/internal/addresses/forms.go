package addresses

import "net/netip"

// smallestSubnet is the longest prefix that Azure accepts for a subnet.
const smallestSubnet = 29

// unroutable are the ranges that Azure refuses in a VNET, and that would cut a
// node off from its platform if pods or services took them.
var unroutable = prefixes("0.0.0.0/8", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16", "224.0.0.0/3",
	"::/16", "fe80::/10", "ff00::/8")

// checkForms finds the values that are wrong by themselves. The arithmetic that
// follows relies on there being none.
func (p *planner) checkForms() {
	r := p.req
	p.checkSubnet(vnetField, r.VNET)
	p.checkSubnet(masterSubnetField, r.Masters.Subnet)
	p.checkSubnet(workerSubnetField, r.WorkerSubnet)
	for _, pool := range r.Pools {
		p.checkSubnet(pool.Path+".subnetCidr", pool.Subnet)
	}
	p.checkList(podsField, r.Pods)
	p.checkList(servicesField, r.Services)
	if r.AzureCNI && !p.customVNET() && len(p.problems) == 0 {
		p.checkSubnet(podsField, ofFamily(r.Pods, true))
	}
	p.checkIPv4(firstMasterField, r.FirstMaster)
	p.checkIPv4(balancerField, r.InternalLoadBalancer)
}

func (p *planner) checkIPv4(field string, a netip.Addr) {
	if a.IsValid() && !a.Is4() {
		p.problems.Add(field, "%s must be an IPv4 address", a)
	} else if a.IsValid() {
		p.checkRange(field, around(a, 32))
	}
}

func (p *planner) checkSubnet(field string, r netip.Prefix) {
	switch {
	case !r.IsValid():
	case !r.Addr().Is4():
		p.problems.Add(field, "%s must be an IPv4 range", r)
	case r.Bits() > smallestSubnet:
		p.problems.Add(field, "%s is too small: Azure's smallest subnet is a /%d", r, smallestSubnet)
	default:
		p.checkRange(field, r)
	}
}

func (p *planner) checkRange(field string, r netip.Prefix) {
	if r != r.Masked() {
		p.problems.Add(field, "%s is not the start of its range; did you mean %s?", r, r.Masked())
		return
	}
	for _, special := range unroutable {
		if r.Overlaps(special) {
			p.problems.Add(field, "%s overlaps %s, which is reserved; use a private range", r, special)
			return
		}
	}
}

func (p *planner) checkList(field string, ranges []netip.Prefix) {
	for _, r := range ranges {
		p.checkRange(field, r)
	}
	switch v6 := ofFamily(ranges, false); {
	case len(ranges) > 2 || len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4():
		p.problems.Add(field, "takes one range, or one IPv4 and one IPv6 range")
	case v6.IsValid() && !p.req.DualStack:
		p.problems.Add(field, "the IPv6 range %s needs featureFlags.enableIPv6DualStack", v6)
	}
}
