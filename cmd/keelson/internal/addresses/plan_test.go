package addresses

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

var (
	prefix = netip.MustParsePrefix
	addr   = netip.MustParseAddr
)

const subnetID = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes"

// request is three masters and a pool of two on kubenet, with changes.
func request(changes ...func(*Request)) Request {
	r := Request{
		Masters: Group{Path: masterProfile, Count: 3, MaxPods: 110},
		Pools:   []Group{{Path: "properties.agentPoolProfiles[0]", Count: 2, MaxPods: 110}},
	}
	for _, change := range changes {
		change(&r)
	}
	return r
}

func azure(r *Request)    { r.AzureCNI, r.Masters.MaxPods, r.Pools[0].MaxPods = true, 30, 30 }
func scaleSet(r *Request) { r.ScaleSetMasters = true }
func dual(r *Request)     { r.DualStack = true }
func custom(r *Request) {
	r.Masters.SubnetID, r.Pools[0].SubnetID = subnetID, strings.ToUpper(subnetID)
}

func first(a string) func(*Request)    { return func(r *Request) { r.FirstMaster = addr(a) } }
func vnet(p string) func(*Request)     { return func(r *Request) { r.VNET = prefix(p) } }
func subnet(p string) func(*Request)   { return func(r *Request) { r.Masters.Subnet = prefix(p) } }
func pods(p ...string) func(*Request)  { return func(r *Request) { r.Pods = prefixes(p...) } }
func services(p string) func(*Request) { return func(r *Request) { r.Services = prefixes(p) } }
func workers(n int) func(*Request)     { return func(r *Request) { r.Pools[0].Count = n } }
func maxPods(n int) func(*Request)     { return func(r *Request) { r.Pools[0].MaxPods = n } }

func describe(p Plan) string {
	text := fmt.Sprint("vnet ", p.VNET, " nodes ", p.MasterSubnet, " ", p.WorkerSubnet, " pods ", p.Pods, " services ", p.Services, " ", p.DNSService, " masters ", p.Masters, " api ", p.APIServer())
	return strings.ReplaceAll(text, "invalid Prefix", "-")
}

func TestPlans(t *testing.T) {
	for name, c := range map[string]struct {
		request Request
		want    string
	}{
		"aks-engine's for kubenet": {request(),
			"vnet 10.0.0.0/8 nodes 10.240.0.0/16 - pods [10.244.0.0/16] services [10.0.0.0/16] 10.0.0.10 masters [10.240.255.5 10.240.255.6 10.240.255.7] api 10.240.255.15"},
		"aks-engine's for Azure CNI": {request(azure),
			"vnet 10.0.0.0/8 nodes 10.240.0.0/12 - pods [10.240.0.0/12] services [10.0.0.0/16] 10.0.0.10 masters [10.255.255.5 10.255.255.6 10.255.255.7] api 10.255.255.15"},
		"aks-engine's for scale-set masters": {request(azure, scaleSet),
			"vnet 10.0.0.0/8 nodes 10.240.0.0/16 10.248.0.0/13 pods [10.240.0.0/12] services [10.0.0.0/16] 10.0.0.10 masters [] api 10.240.255.10"},
		"a lone master needs no load balancer": {request(first("10.240.255.254"), func(r *Request) { r.Masters.Count = 1 }),
			"vnet 10.0.0.0/8 nodes 10.240.0.0/16 - pods [10.244.0.0/16] services [10.0.0.0/16] 10.0.0.10 masters [10.240.255.254] api 10.240.255.254"},
		"addresses carry between octets": {request(custom, subnet("10.198.2.0/23"), first("10.198.2.254")),
			"vnet - nodes 10.198.2.0/23 - pods [10.244.0.0/16] services [10.0.0.0/16] 10.0.0.10 masters [10.198.2.254 10.198.2.255 10.198.3.0] api 10.198.3.8"},
		"a small subnet": {request(custom, subnet("192.168.1.64/26")),
			"vnet - nodes 192.168.1.64/26 - pods [10.244.0.0/16] services [10.0.0.0/16] 10.0.0.10 masters [192.168.1.111 192.168.1.112 192.168.1.113] api 192.168.1.121"},
		"defaults step aside from a custom VNET": {request(custom, vnet("10.0.0.0/8"), first("10.0.0.200")),
			"vnet 10.0.0.0/8 nodes - - pods [172.28.0.0/16] services [172.29.0.0/16] 172.29.0.10 masters [10.0.0.200 10.0.0.201 10.0.0.202] api 10.0.0.210"},
		"Azure CNI's pods lie in a custom VNET": {request(azure, custom, vnet("10.198.0.0/16"), first("10.198.3.239")),
			"vnet 10.198.0.0/16 nodes - - pods [10.198.0.0/16] services [10.0.0.0/16] 10.0.0.10 masters [10.198.3.239 10.198.3.240 10.198.3.241] api 10.198.3.249"},
		"the VNET follows a subnet outside 10/8": {request(azure, pods("172.16.0.0/20")),
			"vnet 172.16.0.0/20 nodes 172.16.0.0/20 - pods [172.16.0.0/20] services [10.0.0.0/16] 10.0.0.10 masters [172.16.15.5 172.16.15.6 172.16.15.7] api 172.16.15.15"},
		"dual stack": {request(dual, services("10.1.0.0/24")),
			"vnet 10.0.0.0/8 nodes 10.240.0.0/16 - pods [10.244.0.0/16 fc00::/48] services [10.1.0.0/24 fd00::/108] 10.1.0.10 masters [10.240.255.5 10.240.255.6 10.240.255.7] api 10.240.255.15"},
	} {
		t.Run(name, func(t *testing.T) {
			plan, problems := New(c.request)
			if got := describe(plan); got != c.want || len(problems)+len(plan.Warnings) > 0 {
				t.Errorf("plan = %s\n  want %s\nproblems: %v\nwarnings: %v", got, c.want, problems, plan.Warnings)
			}
		})
	}
}

func TestProblemsGiveTheNumbers(t *testing.T) {
	for name, c := range map[string]struct {
		request Request
		want    string
	}{
		"a load balancer past the subnet's end": {request(custom, subnet("10.198.2.0/23"), first("10.198.3.250")),
			"firstConsecutiveStaticIP: the internal load balancer would be at 10.198.4.4, but the subnet 10.198.2.0/23 can use only 10.198.2.4 to 10.198.3.254"},
		"or past where an unknown subnet may end": {request(custom, vnet("10.198.0.0/16"), first("10.198.3.250")),
			"would be at 10.198.4.4, past the last usable address of 10.198.3.0/24, where the subnet may end; 10.198.3.239 fits"},
		"a reserved address":           {request(first("10.240.0.3")), "master 0 would be at 10.240.0.3, but the subnet 10.240.0.0/16 can use only 10.240.0.4"},
		"a master outside the VNET":    {request(custom, vnet("10.22.221.0/24"), first("10.239.255.239")), "but the VNET 10.22.221.0/24 can use only"},
		"a master in a reserved range": {request(custom, first("127.0.0.1")), "127.0.0.1/32 overlaps 127.0.0.0/8, which is reserved"},
		"no first master":              {request(custom), "firstConsecutiveStaticIP: is required in a custom VNET"},
		"a master's address twice":     {request(func(r *Request) { r.InternalLoadBalancer = addr("10.240.255.6") }), "10.240.255.6 is also the address of master 1"},
		"a /26 with Azure CNI":         {request(azure, custom, subnet("10.1.0.0/26")), "5 nodes need 156 addresses, but the subnet 10.1.0.0/26 has 59"},
		"a full VNET":                  {request(azure, custom, vnet("10.1.0.0/24"), first("10.1.0.239"), workers(6)), "9 nodes need 280 addresses, but the VNET 10.1.0.0/24 has 251"},
		"Azure's limit on a VNET":      {request(azure, maxPods(250), workers(300)), "303 nodes need 75394 addresses, but Azure allows 65536"},
		"a full interface":             {request(azure, maxPods(256)), "agentPoolProfiles[0]: maxPods (--max-pods) is 256, but with Azure CNI at most 255 fit"},
		"a full pod range":             {request(workers(254)), "10.244.0.0/16 has room for 256 nodes, as each node takes a /24 of it, but the cluster has 257"},
		"a full node range":            {request(maxPods(254)), "is 254, but a node's /24 of the pod range holds 253 pods"},
		"a full route table":           {request(dual, pods("100.64.0.0/12"), workers(500)), "503 nodes need 1006 pod routes, but an Azure route table holds 1000"},
		"a huge IPv6 pod range":        {request(dual, pods("10.244.0.0/16", "fc00::/8")), "fc00::/8 is too large"},
		"services among nodes":         {request(services("10.240.8.0/24")), "serviceCidr: 10.240.8.0/24 overlaps the nodes' subnet 10.240.0.0/16"},
		"services among pods":          {request(pods("10.9.0.0/16"), services("10.9.1.0/24")), "serviceCidr: 10.9.1.0/24 overlaps the pod range 10.9.0.0/16"},
		"pods over a master":           {request(custom, first("10.1.0.200"), pods("10.1.0.0/16")), "10.1.0.0/16 holds 10.1.0.200"},
		"pods outside the VNET":        {request(azure, custom, vnet("10.1.0.0/16"), first("10.1.0.239"), pods("10.2.0.0/16")), "10.2.0.0/16 lies outside the VNET 10.1.0.0/16"},
		"DNS outside services":         {request(func(r *Request) { r.DNSService = addr("10.1.0.10") }), "10.1.0.10 must lie between 10.0.0.2 and 10.0.255.254"},
		"a link-local range":           {request(services("169.254.0.0/16")), "which is reserved"},
		"IPv6 without dual stack":      {request(pods("fc00::/48")), "needs featureFlags.enableIPv6DualStack"},
		"a range with host bits":       {request(vnet("10.1.2.3/16")), "did you mean 10.1.0.0/16?"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, problems := New(c.request); len(problems) != 1 || !strings.Contains(problems.Error(), c.want) {
				t.Errorf("problems:\n%v\nwant one that holds %q", problems, c.want)
			}
		})
	}
}

func TestWarnsWherePodsMayTakeAMastersAddress(t *testing.T) {
	plan, problems := New(request(azure, custom, subnet("10.1.0.0/16"), first("10.1.0.10")))
	if want := "10.1.0.10 is among the first 90 addresses of 10.1.0.0/16"; len(problems) > 0 || !strings.Contains(plan.Warnings.Error(), want) || !strings.Contains(plan.Warnings.Error(), "10.1.255.5 is safer") {
		t.Errorf("problems = %v, warnings = %v, want a warning that holds %q and a safer address", problems, plan.Warnings, want)
	}
}

// arbitrary makes a request from ranges that often collide.
func arbitrary(random *rand.Rand) Request {
	often := func() bool { return random.IntN(2) == 0 }
	address := func() netip.Addr {
		return netip.AddrFrom4([4]byte{10, []byte{0, 1, 240, 244}[random.IntN(4)], []byte{0, 1, 255}[random.IntN(3)], byte(random.IntN(256))})
	}
	maybe := func(bits int) (p netip.Prefix) {
		if random.IntN(3) == 0 {
			p = around(address(), bits+random.IntN(33-bits))
		}
		return p
	}
	r := request(workers(1+random.IntN(20)), maxPods(5+random.IntN(60)))
	r.AzureCNI, r.DualStack, r.ScaleSetMasters, r.Jumpbox = often(), often(), often(), often()
	r.Masters.Count, r.Masters.MaxPods = 1+2*random.IntN(3), 5+random.IntN(30)
	r.VNET, r.Masters.Subnet, r.WorkerSubnet = maybe(6), maybe(12), maybe(12)
	if p := maybe(8); p.IsValid() {
		r.Pods = append(r.Pods, p)
	}
	if p := maybe(8); p.IsValid() {
		r.Services = append(r.Services, p)
	}
	if often() {
		custom(&r)
	}
	if often() {
		r.FirstMaster = address()
	}
	return r
}

func TestAcceptedPlansAreSoundAndStable(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		r := arbitrary(random)
		plan, problems := New(r)
		if len(problems) > 0 {
			continue
		}
		accepted++
		statics := (&planner{plan: plan}).statics()
		for i, a := range statics {
			inSubnet := !plan.MasterSubnet.IsValid() || isUsable(plan.MasterSubnet, a)
			inVNET := !plan.VNET.IsValid() || plan.VNET.Contains(a)
			if !inSubnet || !inVNET || slices.Contains(statics[:i], a) || plan.Services[0].Contains(a) || !r.AzureCNI && plan.Pods[0].Contains(a) {
				t.Fatalf("%+v\ngives %s, where %s is misplaced", r, describe(plan), a)
			}
		}
		if s := plan.Services[0]; len(statics) == 0 || !s.Contains(plan.DNSService) || s.Overlaps(plan.Pods[0]) || s.Overlaps(plan.MasterSubnet) || s.Overlaps(plan.WorkerSubnet) {
			t.Fatalf("%+v\ngives %s", r, describe(plan))
		}

		saved := r
		saved.VNET, saved.Masters.Subnet, saved.WorkerSubnet, saved.Pods, saved.Services = plan.VNET, plan.MasterSubnet, plan.WorkerSubnet, plan.Pods, plan.Services
		saved.DNSService, saved.InternalLoadBalancer = plan.DNSService, plan.InternalLoadBalancer
		if len(plan.Masters) > 0 {
			saved.FirstMaster = plan.Masters[0]
		}
		if again, problems := New(saved); describe(again) != describe(plan) || len(problems) > 0 {
			t.Fatalf("%+v\ngives %s\n then %s\n%v", r, describe(plan), describe(again), problems)
		}
	}
	if accepted < 2000 {
		t.Errorf("only %d requests were accepted, which shows little", accepted)
	}
}
