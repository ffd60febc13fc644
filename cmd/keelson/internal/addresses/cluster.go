package addresses

import (
	"cmp"
	"net/netip"
	"slices"
)

// The first of each list is aks-engine's default. The others serve models whose
// own ranges cover it.
var (
	podCandidates     = prefixes("10.244.0.0/16", "172.28.0.0/16", "192.168.0.0/16", "100.64.0.0/16")
	serviceCandidates = prefixes("10.0.0.0/16", "172.29.0.0/16", "100.65.0.0/16")

	defaultPodsV6     = netip.MustParsePrefix("fc00::/48")
	defaultServicesV6 = netip.MustParsePrefix("fd00::/108")
)

// dnsOffset is the DNS service's place in the service range.
const dnsOffset = 10

// chooseClusterRanges settles the pod and service ranges and the DNS address.
func (p *planner) chooseClusterRanges() {
	r, plan := p.req, &p.plan
	taken := slices.Concat(p.nodeSubnets(), r.Pods, r.Services)
	if p.customVNET() {
		taken = append(taken, plan.VNET)
		for _, static := range p.statics() {
			taken = append(taken, around(static, 32))
		}
	}

	pods := ofFamily(r.Pods, true)
	switch {
	case pods.IsValid():
	case r.AzureCNI:
		pods = p.azurePods()
	default:
		pods = firstFree(podCandidates, taken)
	}
	services := cmp.Or(ofFamily(r.Services, true), firstFree(serviceCandidates, append(taken, pods)))
	plan.Pods, plan.Services = []netip.Prefix{pods}, []netip.Prefix{services}
	if r.DualStack {
		plan.Pods = append(plan.Pods, cmp.Or(ofFamily(r.Pods, false), defaultPodsV6))
		plan.Services = append(plan.Services, cmp.Or(ofFamily(r.Services, false), defaultServicesV6))
		p.checkIPv4First(podsField, r.Pods)
		p.checkIPv4First(servicesField, r.Services)
	}

	plan.DNSService = cmp.Or(r.DNSService, add(services.Addr(), dnsOffset))
	api, dns := services.Addr().Next(), plan.DNSService
	switch {
	case size(services) <= dnsOffset+1:
		p.problems.Add(servicesField, "%s holds only %d addresses; use a /28 or larger", services, size(services))
	case dns.Compare(api) <= 0 || dns.Compare(lastUsable(services)) > 0:
		p.problems.Add(dnsField, "%s must lie between %s and %s: in the service range %s, after the API's own address", dns, api.Next(), lastUsable(services), services)
	}
}

func (p *planner) checkIPv4First(field string, ranges []netip.Prefix) {
	if len(ranges) == 2 && !ranges[0].Addr().Is4() {
		p.problems.Add(field, "write the IPv4 range first, as %s,%s: an Azure node's primary address is always IPv4", ranges[1], ranges[0])
	}
}

// azurePods returns the range that holds the pods when they take addresses of the nodes' subnets.
func (p *planner) azurePods() netip.Prefix {
	switch plan := &p.plan; {
	case !p.customVNET() && plan.MasterSubnet.IsValid():
		return p.nodeRange()
	case plan.VNET.IsValid():
		return plan.VNET
	case plan.APIServer().IsValid():
		guess := around(plan.APIServer(), 16)
		if covers(plan.MasterSubnet, guess) && plan.MasterSubnet.IsValid() {
			guess = plan.MasterSubnet
		}
		plan.Warnings.Add(vnetField, "is not set, so pods are taken to lie in %s; set it to the VNET's address space if a pool's subnet lies elsewhere", guess)
		return guess
	}
	return defaultNodes
}

func firstFree(candidates, taken []netip.Prefix) netip.Prefix {
	for _, c := range candidates {
		if !slices.ContainsFunc(taken, c.Overlaps) {
			return c
		}
	}
	return candidates[0]
}

// nodeSubnets returns the distinct ranges that are known to hold nodes.
func (p *planner) nodeSubnets() []netip.Prefix {
	all := []netip.Prefix{p.plan.MasterSubnet, p.plan.WorkerSubnet, p.plan.MasterSubnetV6, p.plan.WorkerSubnetV6}
	for _, pool := range p.req.Pools {
		all = append(all, p.subnetOf(pool))
	}
	slices.SortFunc(all, netip.Prefix.Compare)
	return slices.DeleteFunc(slices.Compact(all), func(r netip.Prefix) bool { return !r.IsValid() })
}

func (p *planner) checkOverlaps() {
	for i, services := range p.plan.Services {
		if pods := p.plan.Pods[i]; pods.Overlaps(services) {
			p.problems.Add(servicesField, "%s overlaps the pod range %s", services, pods)
		} else {
			p.checkApartFromNodes(servicesField, services)
		}
	}
	for _, pods := range p.plan.Pods {
		if p.req.AzureCNI && pods.Addr().Is4() {
			p.checkHoldsNodes(pods)
		} else {
			p.checkApartFromNodes(podsField, pods)
		}
	}
}

func (p *planner) checkApartFromNodes(field string, r netip.Prefix) {
	subnets, statics := p.nodeSubnets(), p.statics()
	if i := slices.IndexFunc(subnets, r.Overlaps); i >= 0 {
		p.problems.Add(field, "%s overlaps the nodes' subnet %s", r, subnets[i])
	} else if i := slices.IndexFunc(statics, r.Contains); i >= 0 {
		p.problems.Add(field, "%s holds %s, an address of the masters' subnet; choose a range outside the VNET", r, statics[i])
	} else if p.customVNET() && r.Overlaps(p.plan.VNET) {
		p.plan.Warnings.Add(field, "%s overlaps the VNET %s: nodes and pods cannot reach any subnet that lies in it", r, p.plan.VNET)
	}
}

func (p *planner) checkHoldsNodes(pods netip.Prefix) {
	const why = "with Azure CNI pods take addresses of their node's subnet"
	for _, subnet := range p.nodeSubnets() {
		if subnet.Addr().Is4() && !covers(pods, subnet) {
			p.problems.Add(podsField, "%s does not hold the subnet %s, but %s", pods, subnet, why)
			return
		}
	}
	// In a custom VNET the pools' subnets need not be the masters', so the range may rightly leave those out.
	if p.plan.VNET.IsValid() && !pods.Overlaps(p.plan.VNET) {
		p.problems.Add(podsField, "%s lies outside the VNET %s, but %s; remove this field", pods, p.plan.VNET, why)
	}
}
