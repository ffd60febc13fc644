package steps

import (
	"slices"
	"strings"

	"keelson/agent/etcd"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// safeguard puts a snapshot before every download, and so before any program changes.
func (p *planner) safeguard(master *etcd.Master) {
	const id = "etcd.safeguard"
	isDownload := func(s plan.Step) bool { return strings.HasPrefix(s.ID, "download.") }
	first := slices.IndexFunc(p.steps, isDownload)
	if first < 0 {
		return
	}
	snapshot := resource.Safeguard{Store: etcd.Store{Master: master, Policy: p.ControlPlane.Etcd.Snapshots, Label: "before-upgrade"}}
	before := slices.Clone(p.steps[first].Needs)
	for i, step := range p.steps {
		if !isDownload(step) {
			continue
		}
		p.steps[i].Needs = append(slices.Clip(step.Needs), id)
		for _, r := range step.Resources {
			if a, ok := r.(resource.Artifact); ok && (a.Name == manifests.Kubelet || a.Name == manifests.Etcd) {
				snapshot.Programs = append(snapshot.Programs, a)
			}
		}
	}
	p.steps = slices.Insert(p.steps, first, plan.Step{ID: id, Needs: before, Resources: []plan.Resource{snapshot}})
}

// share leaves the resources of some steps to the masters that have precedence.
func (p *planner) share(ids ...string) {
	if p.ControlPlane.Count == 1 {
		return
	}
	precedence := &resource.Precedence{
		API: p.api, ConfigMap: manifests.OriginConfigMap(), Node: p.Name,
		Origin: p.made,
	}
	for _, step := range p.steps {
		if slices.Contains(ids, step.ID) {
			for i, r := range step.Resources {
				step.Resources[i] = resource.Shared{Resource: r, Precedence: precedence}
			}
		}
	}
	p.step("precedence", needs(apiReady), precedence)
}
