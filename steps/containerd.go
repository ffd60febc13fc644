package steps

import (
	"maps"
	"slices"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// containerdFiles is what containerd reads.
func (p *planner) containerdFiles() []plan.Resource {
	resources := []plan.Resource{
		resource.Folder{Path: manifests.RegistryFolder},
		resource.Folder{Path: manifests.CNIConfigFolder},
		resource.Folder{Path: manifests.CNIBinFolder},
	}
	if !p.OnWindows() {
		resources = append(resources, resource.RuntimeFolder{
			Path: p.System.ContainerdFolder, Config: manifests.ContainerdConfigFile,
			Containerd: manifests.ContainerdUnit, Kubelet: manifests.KubeletUnit, Systemd: p.systemd, Runtime: p.runtime,
		})
	}
	resources = append(resources, p.settings(manifests.ContainerdConfigFile, p.ContainerdConfig()))
	if p.System.GPU && !slices.Contains(p.HostPaths, host.NVIDIARuntime) {
		resources = append(resources, resource.HostPath{Path: host.NVIDIARuntime})
	}
	// containerd reads these at each pull, so they need no restart.
	old := resource.Leftovers{Pattern: p.RegistryHostsFile("*"), Header: manifests.Header}
	for _, registry := range slices.Sorted(maps.Keys(p.Mirrors.Registries)) {
		file := p.RegistryHostsFile(registry)
		resources = append(resources, resource.File{Path: file, Content: manifests.RegistryHosts(p.Mirrors.Registries[registry]), Access: resource.Public})
		old.Keep = append(old.Keep, file)
	}
	return append(resources, old)
}

// containerd starts the runtime and pulls the node's images.
func (p *planner) containerd() {
	resources := append(p.containerdFiles(), p.service(resource.Unit{
		Name: manifests.ContainerdUnit, Fails: failure.RuntimeFailed, Healthy: p.runtime.Answers,
		Names: append(p.OutboundFiles(manifests.ContainerdUnit), uses(manifests.ContainerdUnit, manifests.Program("containerd"), manifests.ContainerdConfigFile)...),
		Makes: []string{manifests.ContainerdSocket},
	}, p.ContainerdService())...)
	p.step("containerd", p.planned("trust", "host.kernel", "host.system", "host.apparmor", "download.containerd", "download.runc"), resources...)

	images := []string{manifests.Pause, manifests.KubeProxy}
	if p.Role == config.Master {
		images = []string{manifests.Pause, manifests.APIServer, manifests.ControllerManager, manifests.Scheduler, manifests.KubeProxy, manifests.CoreDNS}
	}
	for _, name := range images {
		if p.Role == config.Master && (name == manifests.KubeProxy || name == manifests.CoreDNS) {
			if addon, _ := p.ControlPlane.Addon(name); addon.Disabled {
				continue
			}
		}
		p.pull(name, manifests.Image(p.Node.Node, name))
	}
}

// pull adds the step image.NAME.
func (p *planner) pull(name, reference string) {
	p.step("image."+name, append(needs("containerd"), p.fetchedBefore(name)...), resource.Image{
		Reference: reference, Runtime: p.runtime, Route: new(p.Route()), Mirrors: p.Mirrors.Registries, Spare: name == manifests.CoreDNS,
	})
}
