package steps

import (
	"context"
	"net/netip"
	"slices"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

func unsupportedNetwork(n *config.Node) []string {
	if n.Network.Plugin == config.AzureCNI && slices.ContainsFunc(n.Network.PodCIDRs, func(r netip.Prefix) bool { return r.Addr().Is6() }) {
		return []string{"Azure CNI with IPv6"}
	}
	return nil
}

// notAnotherPlugins keeps a node's pods on the plugin that gave them their addresses.
func (p *planner) notAnotherPlugins(h *host.Host) error {
	for plugin, file := range map[string]string{config.Kubenet: manifests.KubenetFile, config.AzureCNI: manifests.AzureCNIFile} {
		if plugin != p.Network.Plugin && h.Exists(file) {
			return failure.PluginChanged.New("they use %s (%s exists), and network.plugin is %s", plugin, file, p.Network.Plugin)
		}
	}
	return nil
}

// podRules gives pods their way out, now and at each boot.
func (p *planner) podRules() {
	p.refusals = append(p.refusals, p.notAnotherPlugins)
	if !p.Routed() {
		p.podAddresses()
	}
	if p.OnWindows() { // the rules are in the plugin's file
		if warning := p.metadataExposed(); warning != nil {
			p.step("pod-rules", nil, warning...)
		}
		return
	}
	rules := resource.File{Path: manifests.NetworkRulesFile, Content: p.NetworkRules(), Access: resource.Public}
	resources := append([]plan.Resource{
		rules,
		resource.Enabled{Unit: manifests.NetworkUnit, With: manifests.FlushingUnit},
		resource.UnitFile(manifests.FlushingUnit+".d/keelson-network.conf", manifests.AfterAFlush()),
	}, p.service(resource.Unit{
		Name: manifests.NetworkUnit, Fails: failure.UnitFailed, Names: uses(manifests.NetworkUnit, manifests.Nft, rules.Path),
		Undone: func(ctx context.Context, env plan.Env) bool {
			_, err := env.Run(ctx, manifests.Nft, "list", "chain", "inet", "keelson", "forward")
			return err != nil
		},
	}, p.NetworkService())...)
	p.step("host.network", p.planned("host.kernel", "host.programs", "pod-addresses"), append(resources, p.metadataExposed()...)...)
}

// metadataExposed warns of a metadata service that has a name, which no rule can block.
func (p *planner) metadataExposed() []plan.Resource {
	if _, err := netip.ParseAddr(p.MetadataHost()); err == nil || p.MetadataHost() == "" || p.Network.AllowPodIMDS {
		return nil
	}
	return []plan.Resource{resource.Check{Name: "pods cannot reach the metadata service", Wait: func(context.Context, plan.Env) error {
		return plan.Warning(failure.MetadataExposed.New("azure.endpoints.metadata names %s", p.MetadataHost()))
	}}}
}

// podNetwork comes once pods could start safely: its file is what makes the node Ready.
func (p *planner) podNetwork() {
	if p.Routed() {
		p.kubenet()
	} else {
		p.azureCNI()
	}
	p.networkPolicy()
}

// kubenet gives pods the ranges that the Node names.
func (p *planner) kubenet() {
	before := needs("node")
	if p.Role == config.Master {
		before = append(before, "download."+plugins, manifests.ControllerManager) // the latter gives out the ranges
	}
	p.step("pod-network", before, resource.PodNetwork{
		API: p.nodeAPI, Runtime: p.runtime, Node: p.NodeObject(), Path: manifests.KubenetFile, Bridge: manifests.KubenetBridge, Render: p.Kubenet,
	})
}
