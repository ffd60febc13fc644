package steps

import (
	"context"
	"errors"
	"slices"
	"strings"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
)

// cloudController runs the cloud controller on a master.
func (p *planner) cloudController() {
	const name = manifests.CloudController
	if !p.Runs(config.CloudProviderAddon) {
		if p.InCloud && !p.Runs(config.CloudNodeManagerAddon) {
			p.problems.Add("controlPlane.addons", "%s and %s cannot both be switched off: no node would ever take pods", config.CloudProviderAddon, config.CloudNodeManagerAddon)
		}
		if p.Azure != nil {
			p.step(name, nil, resource.Leftovers{Pattern: manifests.CloudControllerManifest, Header: manifests.Header})
		}
		return
	}
	c := p.CloudControllerComponent()
	p.pull(name, manifests.Image(p.Node.Node, name))
	running := p.runningController(c)
	running.Healthy, running.Crashes, running.Late = cloudControllerWorks(healthOf(c), running.Lease), failure.CloudControllerFailed, failure.CloudControllerFailed
	leaf := resource.Certificate{
		Leaf: manifests.CloudControllerLeaf(), Authority: p.keys.authorities[certs.ClusterCA], CertFile: manifests.CertFile(name), KeyFile: manifests.KeyFile(name),
	}
	p.staticPod(name, c, p.planned(apiReady, addonStep(config.CloudProviderAddon), "cloud.identity"), []plan.Resource{leaf, p.kubeconfig(name)}, running)
}

// cloudControllerWorks asks for more than its health: it is healthy at once, and reads
// azure.json only when it has won its election. Each controller that starts then adds a check.
func cloudControllerWorks(health *kube.Client, lease *resource.Lease) func(context.Context) error {
	return func(ctx context.Context) error {
		checks, err := health.Checks(ctx)
		if err != nil || slices.ContainsFunc(checks, func(check string) bool { return strings.HasSuffix(check, "-controller") }) {
			return err
		}
		if another, err := lease.AnotherLeads(ctx); another || err != nil {
			return err
		}
		return errors.New("it has not started its controllers, and no other master's leads")
	}
}

// cloudNode waits until the cloud provider has initialised the Node. Until then the node is
// Ready and takes no workload, which nothing else would report.
func (p *planner) cloudNode() {
	if !p.InCloud {
		return
	}
	const manager = manifests.CloudNodeManager
	if p.Role == config.Master || p.Azure.NoMetadata {
		p.step("cloud.pods", needs("cloud.config", "containerd"), resource.Reaction{
			Name: "restart of the pods that call Azure", Names: append(p.AzureFiles("an addon's pod"), p.OutboundFiles("an addon's pod")...),
			Do: func(ctx context.Context) error { return resource.RestartPods(ctx, p.runtime, manifests.AzureReaders) },
		})
	}
	standard := !p.Azure.NoNodeManager
	var resources []plan.Resource
	if p.Role == config.Master {
		entry, _ := p.ControlPlane.Addon(config.CloudNodeManagerAddon)
		standard = standard && !entry.Disabled && entry.Manifest == ""
		resources = append(resources, resource.Adoption{API: p.api, Selector: manifests.UndescribedNodes, Taint: manifests.UninitializedTaint})
	}
	if standard {
		p.pull(manager, manifests.Image(p.Node.Node, manager))
	}
	// What it waits for comes first, so that at the deadline that is named as the cause.
	before := p.planned("node", "image."+manager, "cloud.identity", "cloud.pods", addonStep(config.CloudNodeManagerAddon), manifests.ControllerManager, manifests.Scheduler)
	p.step("cloud.node", before, append(resources, resource.Initialisation{
		API: p.nodeAPI, Node: p.NodeObject(), Taint: manifests.UninitializedTaint, Kubelet: p.ownKubelet(),
		Manager: resource.RunningPod{
			Name: manager, Runtime: p.runtime, Labels: manifests.NodeManagerLabels,
			Crashes: failure.NodeNotInitialised, Late: failure.NodeNotInitialised,
		},
	})...)
}
