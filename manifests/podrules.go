package manifests

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"keelson/agent/config"
)

// Azure's own addresses. WireServer hands out the extension's secrets, and the
// metadata service the machine's identity.
const (
	wireServer      = "168.63.129.16"
	MetadataService = "169.254.169.254"
)

// podRangeFlags have the controller manager give each node a range for its pods, where they are routed.
func (n Node) podRangeFlags() config.Flags {
	if !n.Routed() {
		return config.Flags{"--allocate-node-cidrs": "false"}
	}
	return config.Flags{"--allocate-node-cidrs": "true", "--cluster-cidr": commas(n.Network.PodCIDRs)}
}

// Routed reports whether pods are reached through the cloud's route table.
func (n Node) Routed() bool { return n.Network.Plugin == config.Kubenet }

// networkModules are the kernel modules that the network plugin and network policy need.
func (n Node) networkModules() []string {
	if n.Network.Policy {
		return []string{"ip_set", "xt_set"}
	}
	return nil
}

// NetworkRules is the node's own nftables table. Pods keep their addresses inside
// the cluster and take the node's outside it, since Azure forwards no others.
//
// The blocks see a packet's destination after any translation, and a drop here is
// final whatever another table accepts. IPVS sends a Service's packets on without
// passing the forward hook, so the blocks stand at the way out as well.
func (n Node) NetworkRules() []byte {
	blocks := []string{"ip daddr " + wireServer + " tcp dport { 80, 32526 } drop"}
	if !n.Network.AllowPodIMDS {
		for _, address := range n.metadataAddresses() {
			blocks = append(blocks, ipFamily(address)+" daddr "+address.String()+" drop")
		}
	}
	var leaving []string
	for _, block := range blocks {
		leaving = append(leaving, strings.TrimSuffix(block, "drop")+"fib saddr type != local drop")
	}
	// Declaring the table before deleting it makes the file load whether it exists or not.
	return []byte(Header + "table inet keelson\ndelete table inet keelson\ntable inet keelson {\n" +
		chain("forward", "filter hook forward priority filter - 1", append(blocks, n.untranslatedRules()...)...) +
		chain("leaving", "filter hook postrouting priority srcnat - 10", leaving...) +
		chain("postrouting", "nat hook postrouting priority srcnat + 10", n.masqueradeRules()...) +
		n.ownAPIRules() + n.firstAPIRules() + n.kmsRules() + "}\n")
}

func chain(name, kind string, rules ...string) string {
	return "\tchain " + name + " {\n\t\t" + strings.Join(append([]string{"type " + kind + ";"}, rules...), "\n\t\t") + "\n\t}\n"
}

func ipFamily(address netip.Addr) string {
	if address.Is4() {
		return "ip"
	}
	return "ip6"
}

// MetadataHost returns the host of the config's own metadata endpoint, if it has one.
func (n Node) MetadataHost() string {
	if n.Azure == nil {
		return ""
	}
	location, err := url.Parse(n.Azure.Endpoints.Metadata)
	if err != nil {
		return ""
	}
	return location.Hostname()
}

func (n Node) metadataAddresses() []netip.Addr {
	addresses := []netip.Addr{netip.MustParseAddr(MetadataService)}
	if own, err := netip.ParseAddr(n.MetadataHost()); err == nil {
		addresses = append(addresses, own.WithZone("").Unmap())
	}
	return slices.Compact(addresses)
}

// masqueradeRules use a rule for each range, as a set refuses ranges that overlap.
func (n Node) masqueradeRules() (rules []string) {
	const masquerade = " masquerade fully-random"
	settings := n.Network.Masquerade
	for _, pods := range n.Network.PodCIDRs {
		ip := ipFamily(pods.Addr())
		fromPods := fmt.Sprintf("%s saddr %s", ip, pods)
		if !n.Routed() { // the node lies in that range too, so this is whatever it passes on
			fromPods = fmt.Sprintf(`fib saddr type != local oifname != "%s*"`, AzureCNILinks)
		}
		for _, address := range n.metadataAddresses() {
			if n.Network.AllowPodIMDS && ipFamily(address) == ip { // it answers only the primary address
				rules = append(rules, fmt.Sprintf("%s %s daddr %s%s", fromPods, ip, address, masquerade))
			}
		}
		if settings.Disabled {
			continue
		}
		for _, kept := range settings.Except {
			if ipFamily(kept.Addr()) == ip {
				rules = append(rules, fmt.Sprintf("%s daddr %s return", ip, kept))
			}
		}
		rules = append(rules, fmt.Sprintf("%s %s daddr != %s%s", fromPods, ip, pods, masquerade))
	}
	return rules
}

// ownAPIRules sends whatever on a master dials the internal load balancer, such as
// kube-proxy, to the master's own API server: Azure drops a backend's call that lands
// on itself.
func (n Node) ownAPIRules() (rules string) {
	balancer, err := netip.ParseAddr(n.Cluster.APIServer)
	if n.Role != config.Master || err != nil || balancer == n.Addresses[0] || !balancer.Is4() || !n.Addresses[0].Is4() {
		return ""
	}
	for _, hook := range []string{"output", "prerouting"} {
		rules += chain(hook, "nat hook "+hook+" priority -110", fmt.Sprintf("ip daddr %s tcp dport %d dnat ip to %s", balancer, config.APIPort, n.Addresses[0]))
	}
	return rules
}

// untranslatedRules stop what a pod sends to the API's or DNS's Service before kube-proxy has its rules.
// Once such a packet has left, the kernel would never translate its connection, which then
// hangs for as long as the client waits. A dropped one is sent again, and is translated then.
func (n Node) untranslatedRules() []string {
	api, dns := n.Network.APIServiceIP(), n.Network.DNSServiceIP
	return []string{
		fmt.Sprintf("%s daddr %s tcp dport %d drop", ipFamily(api), api, config.APIPort),
		fmt.Sprintf("%s daddr %s udp dport 53 drop", ipFamily(dns), dns),
	}
}

// firstAPIRules let a master's pods, CoreDNS above all, reach the API's Service before kube-proxy has
// its rules. Those come sooner in the hook, and win. With IPVS, kube-proxy makes the address the node's own.
func (n Node) firstAPIRules() string {
	api := n.Network.APIServiceIP()
	if n.Role != config.Master || api.Is4() != n.Addresses[0].Is4() {
		return ""
	}
	return chain("first-api", "nat hook prerouting priority dstnat + 10",
		fmt.Sprintf("%[1]s daddr %s tcp dport %d fib daddr type != local dnat %[1]s to %[4]s", ipFamily(api), api, config.APIPort, n.Addresses[0]))
}
