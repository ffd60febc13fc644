package arm

import (
	"net/netip"
	"regexp"
	"slices"

	"keelson/agent/input"
	"keelson/cmd/keelson/internal/apimodel"
)

// reservedLabel matches the trademarks that Azure refuses within, or at the start of, a public DNS name.
var reservedLabel = regexp.MustCompile(`(?i)microsoft|windows|^login|^xbox`)

// warnings returns what the template does as asked, but may not be what was meant.
func (b *builder) warnings() input.Problems {
	var warnings input.Problems
	warn := func(condition bool, path, format string, args ...any) {
		if condition {
			warnings.Add(path, format, args...)
		}
	}
	const (
		api, ssh, rdp = kubernetesField + "authorizedIPRanges", kubernetesField + "sshAuthorizedIPRanges", kubernetesField + "rdpAuthorizedIPRanges"
		outbound      = kubernetesField + "outboundType"
	)
	kc := b.kc
	everyone := func(r netip.Prefix) bool { return r.Bits() == 0 }
	ipv4 := func(r netip.Prefix) bool { return r.Addr().Is4() }
	publicWindows := slices.ContainsFunc(b.roles, func(r apimodel.Role) bool { return r.Windows() && r.Pool.NodePublicIP })
	limited, usersWayOut := b.public() && len(kc.AuthorizedIPRanges) > 0, !b.outboundRules() && !b.ownGateway()

	warn(slices.ContainsFunc(kc.SSHAuthorizedIPRanges, everyone), ssh, "opens SSH to the whole Internet")
	warn(publicWindows && slices.ContainsFunc(kc.RDPAuthorizedIPRanges, everyone), rdp, "opens RDP to the whole Internet")
	warn(!publicWindows && len(kc.RDPAuthorizedIPRanges) > 0, rdp, "reaches only Windows pools with enableVMSSNodePublicIP, and there is none; tunnel RDP through SSH instead")
	for _, role := range b.roles {
		warn(b.exposed(role) && (b.public() || len(kc.AuthorizedIPRanges)+len(kc.SSHAuthorizedIPRanges) > 0), role.Path+".enableVMSSNodePublicIP",
			"the rules for the API and SSH also open ports 443 and 22 on this pool's public addresses, as Azure chooses the masters' or the jumpbox's address; give the masters a subnet of their own, and its range in masterProfile.subnetCidr")
	}
	warn(limited && !slices.ContainsFunc(kc.AuthorizedIPRanges, ipv4), api, "holds no IPv4 range, but the API's public address is IPv4: nobody outside can reach it")
	warn(!b.public() && len(kc.AuthorizedIPRanges) > 0, api, "does not limit a private cluster: it has no public API, and all of the VNET and its joined networks can reach the private one")
	warn(limited && usersWayOut, api, "need not list your gateway for the nodes' sake, as they dial %s; list it only for pods that use the API's public name", b.Addresses.APIServer())

	warn(kc.OutboundType == apimodel.OutboundNATGateway && usersWayOut, outbound, "in your own VNET the template attaches no NAT gateway: every subnet must have yours before you deploy")
	warn(kc.OutboundType == apimodel.OutboundUserRoutes && (b.public() || b.jumpbox() != nil), outbound,
		"replies from the cluster's public addresses follow your routes too: if these lead to a firewall, give the clients' ranges a route with the next hop Internet")
	warn(kc.OutboundType == apimodel.OutboundUserRoutes && b.ownRouteTable(), kubernetesField+"routeTableID",
		"is not set, but a subnet has only one route table: set it to the one that holds your routes, so that pods' routes are added there")
	warn(b.m.Features.BlockOutboundInternet, "properties.featureFlags.blockOutboundInternet", "leaves nodes only the VNET and Azure's storage: the agent, programs and images must all come from there")
	warn(b.expanded > mostFileBytes*3/4, apimodel.PoolsPath, "the template takes about %d of the %d bytes that ARM allows once it is expanded; keep the resource group's name short, as every id repeats it", b.expanded, mostFileBytes)
	warn(b.public() && b.m.CustomCloud == nil && reservedLabel.MatchString(b.m.Master.DNSPrefix), apimodel.MasterPath+".dnsPrefix",
		"holds %q, a word that Azure reserves and may refuse in a public DNS name", reservedLabel.FindString(b.m.Master.DNSPrefix))
	return warnings
}
