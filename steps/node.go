package steps

import (
	"keelson/agent/config"
	"keelson/agent/kube"
	"keelson/agent/resource"
	"keelson/manifests"
)

// node waits until the API server has this machine's Node, keeps its labels, and
// gives its pods the network that the Node names.
func (p *planner) node() {
	before := needs("kubelet")
	if p.Role == config.Master {
		before = needs(manifests.APIServer)
	}
	// The kubelet may only now obtain its certificate, so this client is not the one used before it started.
	api := &kube.Client{Server: p.api.Server, CAFile: p.api.CAFile, CertFile: p.api.CertFile, KeyFile: p.api.KeyFile}
	node := p.NodeObject()
	p.step("node", before,
		resource.Registration{API: api, Node: node, Kubelet: p.kubeletUnit()},
		resource.Object{API: api, Object: node, Fields: manifests.Fields})

	before = needs("node")
	if p.Role == config.Master {
		before = append(before, manifests.ControllerManager) // which gives out the ranges
	}
	p.step("pod-network", before, resource.PodNetwork{
		API: api, Runtime: p.runtime, Node: node, Path: manifests.KubenetFile, Bridge: manifests.KubenetBridge, Render: manifests.Kubenet,
	})
}
