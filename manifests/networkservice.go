package manifests

import (
	"fmt"
	"strings"
)

// FlushingUnit is the system's own, whose file as shipped begins by flushing every rule.
const FlushingUnit = "nftables.service"

// AfterAFlush is a drop-in for FlushingUnit. systemd passes that unit's restarts and reloads
// on to NetworkUnit, but a plain start would leave a NetworkUnit that is active as it is.
func AfterAFlush() []byte {
	return onDemand(section("Service", "ExecStartPost=-systemctl --no-block try-reload-or-restart "+NetworkUnit))
}

// NetworkService loads the rules at boot, and again after FlushingUnit has flushed them.
func (n Node) NetworkService() []byte {
	service := []string{"Type=oneshot", "RemainAfterExit=yes"}
	var first []string
	if jumps := n.proxyJumpsFirst(); jumps != nil {
		service = append(service, "StandardInput=data")
		for _, line := range jumps {
			service = append(service, "StandardInputText="+line)
		}
		for _, pods := range n.Network.PodCIDRs {
			first = append(first, "/usr/sbin/"+ipFamily(pods.Addr())+"tables-restore --wait --noflush")
		}
	}
	if programs := n.blindToAFlush(); programs != nil {
		// The node's own table is missing only at boot and after a flush. The kubelet starts them
		// again, and then they write everything. A pod with its own network may run a cluster of its own.
		first = append(first, fmt.Sprintf(`/bin/sh -c "%s list table inet keelson >/dev/null 2>&1 || pkill --ns 1 --nslist net --exact '%s'"`,
			Nft, strings.Join(programs, "|")))
	}
	for _, command := range first { // each fails where there is nothing to do
		service = append(service, "ExecStartPre=-"+command, "ExecReload=-"+command)
	}
	load := Nft + " -f " + NetworkRulesFile
	return unitFile(
		section("Unit", "Description=Keelson's rules for pod traffic", "After="+FlushingUnit, "PartOf="+FlushingUnit, "ReloadPropagatedFrom="+FlushingUnit),
		section("Service", append(service, "ExecStart="+load, "ExecReload="+load)...))
}

// blindToAFlush names the programs that would not write their rules again until the cluster changes: kube-router for up
// to five minutes, and kube-proxy for up to an hour (with IPVS, in 1.34 and 1.35). With iptables it looks every 30 seconds.
func (n Node) blindToAFlush() (programs []string) {
	if n.Network.Policy {
		programs = append(programs, KubeRouter)
	}
	if n.Network.ProxyMode != "iptables" {
		programs = append(programs, KubeProxy)
	}
	return programs
}
