// Package addresses decides which ranges and static addresses a cluster uses,
// and checks that they fit. Defaults are aks-engine's wherever those fit.
//
// Planning is idempotent: a request that holds a plan's values gives that plan
// again, which is what lets a saved model pin them.
package addresses

import (
	"net/netip"

	"keelson/agent/input"
)

// The model's fields, as problems name them.
const (
	kubernetesConfig = "properties.orchestratorProfile.kubernetesConfig."
	masterProfile    = "properties.masterProfile"

	podsField         = kubernetesConfig + "clusterSubnet"
	servicesField     = kubernetesConfig + "serviceCidr"
	dnsField          = kubernetesConfig + "dnsServiceIP"
	vnetField         = masterProfile + ".vnetCidr"
	masterSubnetField = masterProfile + ".subnetCidr"
	workerSubnetField = masterProfile + ".agentSubnet"
	firstMasterField  = masterProfile + ".firstConsecutiveStaticIP"
	balancerField     = masterProfile + ".internalLoadBalancerIP"
)

// A Request is what a model says about addresses. Zero values ask for defaults.
type Request struct {
	AzureCNI        bool
	DualStack       bool
	ScaleSetMasters bool

	// VNET is the address space of the virtual network, generated or custom.
	VNET netip.Prefix
	// WorkerSubnet is the pools' own subnet, which a generated VNET has beside
	// scale-set masters. In a custom VNET, it stands for the Subnet of pools that lack one.
	WorkerSubnet netip.Prefix
	// Pods and Services hold at most one range of each family.
	Pods, Services []netip.Prefix

	DNSService, FirstMaster, InternalLoadBalancer netip.Addr

	// NodeMaskV4 and NodeMaskV6 are the lengths of the pod range that each node
	// is given where pods are routed: 24 and 64 unless set.
	NodeMaskV4, NodeMaskV6 int

	Masters Group
	Pools   []Group
	// Jumpbox takes one more address in the masters' subnet.
	Jumpbox bool
}

// A Group is the masters or a pool.
type Group struct {
	// Path is the profile's place in the model, for messages.
	Path           string
	Count, MaxPods int
	// Addresses is how many IPv4 addresses each node takes: unless set, 1, and with Azure CNI one more for each pod.
	Addresses int
	// SubnetID names an existing subnet. The masters' makes the VNET a custom one.
	SubnetID string
	// Subnet is the subnet's range. That of an existing subnet is optional, and
	// lets the planner check against the subnet instead of the whole VNET.
	Subnet netip.Prefix
}

// A Plan holds every range and static address of a cluster.
type Plan struct {
	// VNET and MasterSubnet are zero in a custom VNET if the request left them out.
	VNET, MasterSubnet netip.Prefix
	// WorkerSubnet is zero where the pools share the masters' subnet.
	WorkerSubnet netip.Prefix
	// The IPv6 counterparts, in a generated dual-stack VNET.
	VNETv6, MasterSubnetV6, WorkerSubnetV6 netip.Prefix

	// Pods and Services start with the primary family's range.
	Pods, Services []netip.Prefix
	DNSService     netip.Addr

	// Masters is empty for scale-set masters, whose addresses Azure chooses.
	Masters []netip.Addr
	// MasterPlaces are the addresses that those masters have once there are five.
	MasterPlaces []netip.Addr
	// Jumpbox follows them. It is zero where Azure chooses: beside scale-set masters, or if there is no room.
	Jumpbox netip.Addr
	// InternalLoadBalancer is zero for a lone master with a static address.
	InternalLoadBalancer netip.Addr

	// Warnings are risks that the request alone cannot rule out.
	Warnings input.Problems
}

// APIServer returns the private address at which workers reach the API.
func (p Plan) APIServer() netip.Addr {
	if p.InternalLoadBalancer.IsValid() || len(p.Masters) == 0 {
		return p.InternalLoadBalancer
	}
	return p.Masters[0]
}

type planner struct {
	req      Request
	plan     Plan
	problems input.Problems
}

// New plans a cluster's addresses. With problems, the plan may be incomplete.
func New(r Request) (Plan, input.Problems) {
	p := planner{req: r}
	if p.checkForms(); len(p.problems) > 0 {
		return p.plan, p.problems
	}
	if p.customVNET() {
		p.adoptSubnets()
	} else {
		p.makeSubnets()
	}
	if len(p.problems) == 0 {
		p.placeMasters()
	}
	p.chooseClusterRanges()
	p.checkOverlaps()
	p.checkCapacity()
	return p.plan, p.problems
}

func (p *planner) customVNET() bool { return p.req.Masters.SubnetID != "" }

func (p *planner) groups() []Group { return append([]Group{p.req.Masters}, p.req.Pools...) }
