package steps

import (
	"context"
	"slices"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/certs"
	"keelson/manifests"
	"keelson/manifests/versions"
)

// kubelet starts the kubelet.
func (p *planner) kubelet() {
	before := needs("host.reboot", "host.network", "download.kubelet", "image.pause")
	before = append(before, p.planned("host.gpu", "cloud.config", "download."+manifests.CredentialProvider, "certificates", "api")...)
	resources := append([]plan.Resource{p.firstReboot("the kubelet starts")}, p.kubeletFiles()...) // an update may have come since the first look
	if p.Role == config.Worker {
		before = append(before, "download."+plugins)
		resources = append(resources, p.bootstrappedKubeconfig())
	}
	unit := p.kubeletUnit()
	unit.Names = slices.Concat(p.command(p.KubeletCommand()), uses(manifests.KubeletUnit, manifests.Program(manifests.Kubelet)), p.OutboundFiles(manifests.KubeletUnit))
	unit.Healthy = answersAt(manifests.KubeletHealthURL, "/healthz", unit.Fails)
	resources = append(resources, p.service(unit, p.KubeletService(p.facts.OS.Interface))...)
	if p.Role == config.Master && p.ControlPlane.Count > 1 {
		handover := resource.Handover{Kubelet: p.kubeletUnit(), Runtime: p.runtime, Container: manifests.APIServer, Minor: versions.Minor(p.Versions.Kubernetes)}
		resources = slices.Insert(resources, len(resources)-1, plan.Resource(handover))
	}
	p.step("kubelet", before, resources...)
}

// kubeletFiles is what the kubelet reads. A worker's obtains its certificate with the pool's
// token. A master's is given one, since it must run the API server that would sign it.
func (p *planner) kubeletFiles() []plan.Resource {
	resources := []plan.Resource{
		resource.Folder{Path: manifests.KubeletFolder},
		resource.Folder{Path: manifests.StaticPodFolder},
		p.settings(manifests.KubeletConfigFile, p.KubeletConfig()),
	}
	if p.Role == config.Master {
		return append(resources, p.settings(manifests.KubeletKubeconfigFile, p.CertKubeconfig(certs.KubeletClient)))
	}
	return append(resources,
		resource.File{Path: manifests.BootstrapTokenFile, Content: []byte(p.BootstrapToken.Reveal()), Access: resource.Private},
		p.settings(manifests.BootstrapKubeconfigFile, p.BootstrapKubeconfig()))
}

func (p *planner) bootstrappedKubeconfig() plan.Resource {
	return resource.BootstrappedKubeconfig{
		Path: manifests.KubeletKubeconfigFile, Server: p.APIServerURL(), CertFile: manifests.KubeletClientFile, User: "system:node:" + p.Name,
	}
}

// answersAt asks a program on this node for its health.
func answersAt(server, path string, fails failure.Kind) func(context.Context) error {
	health := &kube.Client{Server: server}
	return func(ctx context.Context) error { return wait.Transient(fails.Wrap(health.Healthy(ctx, path))) }
}

// ownKubelet is the kubelet as this node's system runs it.
func (p *planner) ownKubelet() resource.Supervised {
	if p.OnWindows() {
		return p.supervisedKubelet()
	}
	return p.kubeletUnit()
}

func (p *planner) kubeletUnit() resource.Unit {
	return resource.Unit{Name: manifests.KubeletUnit, Systemd: p.systemd, Fails: failure.KubeletFailed, CrashesLate: true}
}
