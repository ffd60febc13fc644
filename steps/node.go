package steps

import (
	"keelson/agent/config"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// node waits until the API server has this machine's Node, and keeps its labels.
func (p *planner) node() {
	if p.nodeAPI = p.api; p.Role == config.Worker {
		// The kubelet may only now obtain its certificate, so this client is not the one used before it started.
		p.nodeAPI = p.freshAPI()
	}
	node := p.NodeObject()
	registration := []plan.Resource{
		resource.Registration{API: p.nodeAPI, Node: node, Kubelet: p.ownKubelet()},
		resource.Object{API: p.nodeAPI, Object: node, Fields: manifests.Fields},
	}
	if p.Role == config.Master {
		p.step("node", needs(apiReady), registration...)
		return
	}
	client := resource.Admission{File: manifests.KubeletClientFile, Node: p.Name, API: p.tokenAPI(), Kubelet: p.ownKubelet()}
	p.step("node", needs("kubelet"), append([]plan.Resource{client}, registration...)...)
	p.step("node.serving", needs("node"),
		resource.Admission{File: manifests.KubeletServerFile, Serving: true, Node: p.Name, API: p.nodeAPI, Kubelet: p.ownKubelet()})
}
