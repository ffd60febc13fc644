package steps

import (
	"context"
	"maps"
	"path"
	"slices"

	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// staticPod adds a step that settles some resources, writes a component's manifest, and then settles
// some more. The step also needs the pod's image, and the steps that make the paths that the pod names.
func (p *planner) staticPod(id string, c manifests.ControlPlaneComponent, before []string, first []plan.Resource, then ...plan.Resource) {
	p.commands = append(p.commands, c.Command)
	pod, names := p.StaticPod(c)
	var own []plan.Resource
	for _, ref := range names {
		if folder := path.Dir(ref.Path); ref.Output && path.IsAbs(folder) && !slices.Contains(p.HostPaths, folder) {
			own = append(own, resource.Folder{Path: folder})
		}
	}
	manifests.Mount(&pod.Spec, p.mounts(names))
	own = append(own, resource.StaticPod{Path: manifestOf(c.Component), Pod: pod, Render: manifests.YAML, Names: names, LateArgs: c.LateArgs, Disruptive: c.Disruptive})
	p.step(id, slices.Concat(before, needs("image."+c.Component), p.makers(names)), slices.Concat(first, own, then)...)
}

func manifestOf(component string) string {
	return path.Join(manifests.StaticPodFolder, component+".yaml")
}

// runningPod is a component's pod, once it tells a client that it is ready.
func (p *planner) runningPod(c manifests.ControlPlaneComponent, health *kube.Client) resource.RunningPod {
	return resource.RunningPod{
		Name: c.Component, Runtime: p.runtime, Labels: c.Labels(), Manifest: manifestOf(c.Component), Kubelet: p.kubeletUnit(),
		Healthy: func(ctx context.Context) error { return health.Healthy(ctx, c.ReadyPath) },
		Crashes: failure.ControlPlaneFailed, Late: failure.ControlPlaneNotReady,
	}
}

// runningController is runningPod for a component that elects a leader.
func (p *planner) runningController(c manifests.ControlPlaneComponent) resource.RunningPod {
	pod := p.runningPod(c, healthOf(c))
	pod.Lease = &resource.Lease{API: p.api, Name: c.Component, Node: p.Name}
	return pod
}

func healthOf(c manifests.ControlPlaneComponent) *kube.Client {
	return &kube.Client{Server: c.HealthURL(), CAFile: manifests.ClusterCAFile}
}

// makers returns the steps so far that make any of the paths.
func (p *planner) makers(names []plan.Ref) (ids []string) {
	named := func(made string) bool {
		return slices.ContainsFunc(names, func(ref plan.Ref) bool { return ref.Path == made })
	}
	for _, step := range p.steps {
		if slices.ContainsFunc(step.Resources, func(r plan.Resource) bool { return slices.ContainsFunc(r.Spec().Makes, named) }) {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

// mounts returns what a pod needs of the host: what its flags name, and what those files name.
func (p *planner) mounts(names []plan.Ref) []plan.Mount {
	writable := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if ref := queue[0]; ref.Output {
			writable[path.Dir(ref.Path)] = true
		} else if _, seen := writable[ref.Path]; !seen {
			writable[ref.Path] = false
			queue = append(queue, p.names[ref.Path]...)
		}
	}
	var mounts []plan.Mount
	for _, name := range slices.Sorted(maps.Keys(writable)) {
		mounts = append(mounts, plan.Mount{Path: name, Writable: writable[name]})
	}
	return mounts
}
