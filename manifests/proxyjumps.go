package manifests

import (
	"fmt"
	"slices"
)

// A jump is a rule that leads from a built-in chain of the filter table to one of kube-proxy's.
type jump struct {
	from, to string
	// onlyNew and comment must be kube-proxy's own, or it adds the jump a second time.
	onlyNew bool
	comment string
}

// proxyJumps are those of kube-proxy 1.33 to 1.37 by its mode, in the order in which a node gets
// them. KUBE-FIREWALL is the kubelet's too. With nftables, kube-proxy has a table to itself.
var proxyJumps = map[string][]jump{
	"iptables": {
		{"INPUT", "KUBE-FIREWALL", false, ""},
		{"OUTPUT", "KUBE-FIREWALL", false, ""},
		{"INPUT", "KUBE-EXTERNAL-SERVICES", true, "kubernetes externally-visible service portals"},
		{"FORWARD", "KUBE-EXTERNAL-SERVICES", true, "kubernetes externally-visible service portals"},
		{"INPUT", "KUBE-NODEPORTS", false, "kubernetes health check service ports"},
		{"FORWARD", "KUBE-SERVICES", true, "kubernetes service portals"},
		{"OUTPUT", "KUBE-SERVICES", true, "kubernetes service portals"},
		{"FORWARD", "KUBE-FORWARD", false, "kubernetes forwarding rules"},
		{"INPUT", "KUBE-PROXY-FIREWALL", true, "kubernetes load balancer firewall"},
		{"OUTPUT", "KUBE-PROXY-FIREWALL", true, "kubernetes load balancer firewall"},
		{"FORWARD", "KUBE-PROXY-FIREWALL", true, "kubernetes load balancer firewall"},
	},
	"ipvs": {
		{"FORWARD", "KUBE-FORWARD", false, "kubernetes forwarding rules"},
		{"INPUT", "KUBE-NODE-PORT", false, "kubernetes health check rules"},
		{"INPUT", "KUBE-PROXY-FIREWALL", false, "kube-proxy firewall rules"},
		{"FORWARD", "KUBE-PROXY-FIREWALL", false, "kube-proxy firewall rules"},
		{"INPUT", "KUBE-IPVS-FILTER", false, "kubernetes ipvs access filter"},
		{"OUTPUT", "KUBE-IPVS-OUT-FILTER", false, "kubernetes ipvs access filter"},
	},
}

func (j jump) insertion() string {
	rule := "-I " + j.from
	if j.onlyNew {
		rule += " -m conntrack --ctstate NEW"
	}
	if j.comment != "" {
		rule += fmt.Sprintf(" -m comment --comment %q", j.comment)
	}
	return rule + " -j " + j.to
}

// proxyJumpsFirst returns iptables-restore's input that makes kube-proxy's jumps and empty chains,
// on a node with network policy. Where one of the chains exists, all of it fails and changes nothing.
//
// kube-router saves and restores the whole filter table, which deletes what was added in between.
// kube-proxy adds these in its first sync, and from 1.34 on does not try a failed one again for an
// hour, unless a Service or its endpoints change. And if it came second, its jumps would go on top,
// and accept packets ahead of the policies.
func (n Node) proxyJumpsFirst() []string {
	jumps := proxyJumps[n.Network.ProxyMode]
	if !n.Network.Policy || jumps == nil {
		return nil
	}
	lines := []string{"*filter"}
	for _, j := range jumps {
		if create := "-N " + j.to; !slices.Contains(lines, create) {
			lines = append(lines, create)
		}
		lines = append(lines, j.insertion())
	}
	return append(lines, "COMMIT")
}
