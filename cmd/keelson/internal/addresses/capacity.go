package addresses

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
)

// Azure's limits.
const (
	mostPerNIC  = 256
	mostPerVNET = 65536
	mostRoutes  = 1000
)

// mostNodeBits is how much longer than the pod range the controller manager lets a node's mask be.
const mostNodeBits = 16

func (p *planner) perNode(g Group) int {
	if p.req.AzureCNI {
		return cmp.Or(g.Addresses, 1+g.MaxPods)
	}
	return cmp.Or(g.Addresses, 1)
}

func (p *planner) needs(g Group) int64 { return int64(g.Count) * int64(p.perNode(g)) }

func (p *planner) sharesMasterSubnet(pool Group) bool {
	if p.customVNET() {
		return strings.EqualFold(pool.SubnetID, p.req.Masters.SubnetID)
	}
	return !p.plan.WorkerSubnet.IsValid()
}

// A demand is what the nodes of one subnet take from it.
type demand struct {
	field            string
	subnet           netip.Prefix
	nodes, addresses int64
}

// demands returns one entry for each subnet, the masters' first.
func (p *planner) demands() []*demand {
	r := p.req
	masters := &demand{masterSubnetField, p.plan.MasterSubnet, int64(r.Masters.Count), p.needs(r.Masters)}
	if _, field := p.nodeSpace(); !p.customVNET() && (field == podsField || !r.Masters.Subnet.IsValid()) {
		masters.field = field
	}
	if p.plan.InternalLoadBalancer.IsValid() {
		masters.addresses++
	}
	if r.Jumpbox {
		masters.addresses++
	}
	all, byID := []*demand{masters}, map[string]*demand{}
	for _, pool := range r.Pools {
		id := strings.ToLower(pool.SubnetID)
		d := byID[id]
		switch {
		case p.sharesMasterSubnet(pool):
			d = masters
		case d == nil:
			d = &demand{field: workerSubnetField}
			if p.customVNET() && pool.Subnet.IsValid() {
				d.field = pool.Path + ".subnetCidr"
			}
			all, byID[id] = append(all, d), d
		}
		d.subnet = cmp.Or(d.subnet, p.subnetOf(pool))
		d.nodes += int64(pool.Count)
		d.addresses += p.needs(pool)
	}
	return all
}

func (p *planner) checkCapacity() {
	demands := p.demands()
	total, fits := demand{field: vnetField, subnet: p.plan.VNET}, true
	for _, d := range demands {
		total.nodes, total.addresses = total.nodes+d.nodes, total.addresses+d.addresses
		fits = p.checkFits(*d, "subnet", 1) && fits
	}
	if fits && p.checkFits(total, "VNET", len(demands)) && total.addresses > mostPerVNET {
		p.problems.Add("properties.agentPoolProfiles", "%d nodes need %d addresses, but Azure allows %d in a VNET; %s", total.nodes, total.addresses, mostPerVNET, p.remedies())
	}
	if p.req.AzureCNI {
		p.checkDynamicReach()
	}
	p.checkNICs()
	p.checkPodRanges(total.nodes)
}

func (p *planner) checkFits(d demand, what string, subnets int) bool {
	if !d.subnet.IsValid() {
		return true
	}
	kept := int64(reserved * subnets)
	available := max(0, size(d.subnet)-kept)
	if d.addresses > available {
		p.problems.Add(d.field, "%d nodes need %d addresses, but the %s %s has %d (Azure reserves %d); use a larger range, or %s",
			d.nodes, d.addresses, what, d.subnet, available, kept, p.remedies())
	}
	return d.addresses <= available
}

func (p *planner) remedies() string {
	if p.req.AzureCNI {
		return "lower count or maxPods (Azure CNI takes 1 + maxPods for each node), or set networkPlugin to kubenet"
	}
	return "lower count"
}

func (p *planner) checkNICs() {
	most := mostPerNIC - 1
	if p.req.DualStack {
		most--
	}
	for _, g := range p.groups() {
		if g.Addresses > most+1 && g.Addresses != 1+g.MaxPods {
			p.problems.Add(g.Path+".ipAddressCount", "is %d, but a network interface holds %d IPv4 addresses", g.Addresses, most+1)
		} else if p.req.AzureCNI && g.MaxPods > most {
			p.problems.Add(g.Path, "maxPods (--max-pods) is %d, but with Azure CNI at most %d fit: a network interface holds %d addresses, the node's own among them", g.MaxPods, most, mostPerNIC)
		}
	}
}

// checkDynamicReach warns if the pod addresses of one master could take the
// static address of the next. Pools cannot: the template makes them afterwards.
func (p *planner) checkDynamicReach() {
	if len(p.plan.Masters) < 2 {
		return
	}
	first, subnet := p.plan.Masters[0], cmp.Or(p.plan.MasterSubnet, p.plan.VNET, around(p.plan.Masters[0], 24))
	if !p.plan.MasterSubnet.IsValid() && subnet.Bits() < 24 {
		subnet = around(first, 24) // the worst case: the subnet may start here
	}
	dynamic := int64(len(p.plan.Masters) * (p.perNode(p.req.Masters) - 1))
	if reach := add(firstUsable(subnet), dynamic); subnet.Contains(first) && first.Compare(reach) < 0 && p.req.FirstMaster.IsValid() && first.Compare(nearEnd(subnet, 5)) < 0 {
		p.plan.Warnings.Add(firstMasterField, "%s is among the first %d addresses of %s, which Azure may hand to one master's pods before the next master claims its own; %s is safer",
			first, dynamic, subnet, nearEnd(subnet, 5))
	}
}

// checkPodRanges checks the ranges from which each node is given a routed slice.
func (p *planner) checkPodRanges(nodes int64) {
	var routes int64
	for _, pods := range p.plan.Pods {
		mask := cmp.Or(p.req.NodeMaskV6, 64)
		if pods.Addr().Is4() {
			if p.req.AzureCNI {
				continue
			}
			mask = cmp.Or(p.req.NodeMaskV4, 24)
			p.checkPodsPerNode(mask)
		}
		routes += nodes
		slice := fmt.Sprintf("each node takes a /%d of it", mask)
		switch bits := mask - pods.Bits(); {
		case bits > mostNodeBits:
			p.problems.Add(podsField, "%s is too large: %s, and Kubernetes accepts at most a /%d for that", pods, slice, mask-mostNodeBits)
		case bits < 0:
			p.problems.Add(podsField, "%s is too small: %s", pods, slice)
		case nodes > 1<<bits:
			p.problems.Add(podsField, "%s has room for %d nodes, as %s, but the cluster has %d; use a larger range", pods, 1<<bits, slice, nodes)
		}
	}
	if routes > mostRoutes {
		p.problems.Add("properties.agentPoolProfiles", "%d nodes need %d pod routes, but an Azure route table holds %d; use fewer nodes, or Azure CNI without dual stack", nodes, routes, mostRoutes)
	}
}

func (p *planner) checkPodsPerNode(mask int) {
	const kept = 3 // the network, the bridge and the broadcast address
	room := max(0, int64(1)<<max(0, 32-mask)-kept)
	for _, g := range p.groups() {
		if int64(g.MaxPods) > room {
			p.problems.Add(g.Path, "maxPods (--max-pods) is %d, but a node's /%d of the pod range holds %d pods", g.MaxPods, mask, room)
		}
	}
}
