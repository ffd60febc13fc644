package steps

import (
	"keelson/agent/config"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/version"
	"keelson/manifests"
)

// originOf is that of the node which this agent makes from a config.
func originOf(n *config.Node) plan.Origin {
	return plan.Origin{Agent: version.String(), Config: n.Hash(), Keelson: n.Origin.Keelson, Generated: n.Origin.ConfigHash, Kubernetes: n.Versions.Kubernetes}
}

// origin tells the cluster what made this node. It comes last, so that it is true.
func (p *planner) origin() {
	resources := []plan.Resource{resource.NodeOrigin{API: p.nodeAPI, Node: p.Name, Origin: p.made}}
	if p.Role == config.Master {
		resources = append(resources, resource.ClusterOrigin{API: p.api, ConfigMap: manifests.OriginConfigMap(), Node: p.Name, Origin: p.made, Etcd: p.Versions.Etcd})
	}
	p.step("origin", p.endsBeside(""), resources...)
}
