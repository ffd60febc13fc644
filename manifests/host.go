package manifests

import (
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"

	"keelson/agent/config"
)

// The host's own settings.
const (
	ModulesFile = "/etc/modules-load.d/keelson.conf"
	// SysctlFile sorts after the 99-sysctl.conf of hardened images, which switches forwarding off.
	SysctlFile       = "/etc/sysctl.d/99-zz-keelson.conf"
	NetworkRulesFile = "/etc/keelson/network.nft"
	Nft              = "/usr/sbin/nft"
	Swapoff          = "/usr/sbin/swapoff"
)

// Modules returns the kernel modules that the node needs.
func (n Node) Modules() []string {
	modules := []string{"overlay", "br_netfilter", "nf_conntrack"}
	if n.Network.ProxyMode == "ipvs" {
		modules = append(modules, "ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh")
	}
	return modules
}

// KernelSettings returns the sysctls that the node needs, and over them the user's.
func (n Node) KernelSettings() map[string]string {
	settings := map[string]string{"net.ipv4.ip_forward": "1", "net.bridge.bridge-nf-call-iptables": "1"}
	for _, pods := range n.Network.PodCIDRs {
		if pods.Addr().Is6() {
			settings["net.ipv6.conf.all.forwarding"] = "1"
			settings["net.bridge.bridge-nf-call-ip6tables"] = "1"
		}
	}
	if !n.Container { // these are the whole machine's
		// kube-proxy's own rule. It is told to leave the limit alone, so one place sets it.
		settings["net.netfilter.nf_conntrack_max"] = strconv.Itoa(max(131072, 32768*n.CPUs))
		// Every container's log and many programs take an inotify instance; the default is 128.
		settings["fs.inotify.max_user_instances"] = "8192"
		settings["fs.inotify.max_user_watches"] = "1048576"
	}
	maps.Copy(settings, n.Sysctls)
	return settings
}

// NetworkRules is the node's own nftables table. Pods keep their addresses inside
// the cluster and take the node's outside it, since Azure forwards no others. They
// cannot reach WireServer, which hands out the extension's secrets, or the metadata
// service, which hands out the machine's identity.
func (n Node) NetworkRules() []byte {
	var masquerade strings.Builder
	for _, pods := range n.Network.PodCIDRs {
		family := "ip6"
		if pods.Addr().Is4() {
			family = "ip"
		}
		fmt.Fprintf(&masquerade, "\t\t%[1]s saddr %[2]s %[1]s daddr != %[2]s masquerade fully-random\n", family, pods)
	}
	// Declaring the table before deleting it makes the file load whether it exists or not.
	return []byte(Header + `table inet keelson
delete table inet keelson
table inet keelson {
	chain forward {
		type filter hook forward priority filter - 1;
		ip daddr 168.63.129.16 tcp dport { 80, 32526 } drop
		ip daddr 169.254.169.254 drop
	}
	chain postrouting {
		type nat hook postrouting priority srcnat + 10;
` + masquerade.String() + `	}
` + n.ownAPIRules() + `}
`)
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
		rules += fmt.Sprintf("\tchain %[1]s {\n\t\ttype nat hook %[1]s priority -110;\n\t\tip daddr %[2]s tcp dport %[3]d dnat ip to %[4]s\n\t}\n",
			hook, balancer, config.APIPort, n.Addresses[0])
	}
	return rules
}

// NetworkService loads the rules at boot, and again after nftables.service has flushed them.
func NetworkService() []byte {
	load := Nft + " -f " + NetworkRulesFile
	return unitFile(
		section("Unit", "Description=Keelson's rules for pod traffic", "After=nftables.service",
			"PartOf=nftables.service", "ReloadPropagatedFrom=nftables.service"),
		section("Service", "Type=oneshot", "RemainAfterExit=yes", "ExecStart="+load, "ExecReload="+load))
}
