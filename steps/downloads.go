package steps

import (
	"strings"

	"keelson/agent/config"
	"keelson/agent/download"
	"keelson/agent/failure"
	"keelson/agent/input"
	"keelson/agent/resource"
	"keelson/manifests"
)

const (
	// kubectl is the one program that no step runs.
	kubectl = "kubectl"
	// plugins are the network's, of which a master's own pods need none.
	plugins = "cni"
)

// downloads gives each program that the node's start needs a step of its own. It returns the rest, which follow the images.
func (p *planner) downloads() (late []manifests.Artifact) {
	p.problems.Merge(sharedDigests(p.Node.Node))
	for _, a := range manifests.Artifacts(p.Node.Node, p.facts.Arch) {
		if a.Name == kubectl || a.Name == plugins && p.Role == config.Master {
			late = append(late, a)
		} else if a.Name != manifests.CredentialProvider || p.InCloud {
			p.download(a)
		}
	}
	return late
}

// sharedDigests finds programs that are pinned alike. The cache keeps files by digest, so it would hand out one as the other.
func sharedDigests(n *config.Node) (problems input.Problems) {
	for _, arch := range manifests.Arches {
		var found input.Problems
		owners := map[string]string{}
		for _, a := range manifests.Artifacts(n, arch) {
			digest := strings.ToLower(n.Digests[a.URL])
			if owner, taken := owners[digest]; taken && digest != "" {
				found.Add(input.Join("artifacts", a.Name), "has the same SHA-256 as %s, which is another program; give each the digest of its own file", owner)
			} else {
				owners[digest] = a.Name
			}
		}
		problems.Merge(found)
	}
	return problems
}

func (p *planner) download(a manifests.Artifact) {
	source := download.Request{
		URL: a.URL, SHA256: p.Digests[a.URL], ChecksumURL: a.ChecksumURL, Mirrors: p.Mirrors.Artifacts, Route: p.Route(), Unavailable: failure.DownloadFailed,
	}
	if a.Name == plugins || a.Name == "azure-cni" || a.Name == manifests.CredentialProvider {
		source.Unavailable = failure.CNIDownloadFailed
	}
	// A connection from a pod's address would stall once that address leaves the host,
	// and a mirror or proxy under .local does not resolve until the resolver is set up.
	p.step("download."+a.Name, append(p.planned("pod-addresses", "host.system"), p.fetchedBefore(a.Name)...),
		resource.Artifact{Name: a.Name, Source: source, Files: a.Files})
}

// fetchedBefore returns the steps that a download or an image lets go first. Transfers share the
// node's link, so if all began together, nothing could start until nearly all had ended. In this
// order the kubelet and the API server start while the rest arrives, and what the control
// plane can do without comes last, since unpacking it would take the processor from them.
func (p *planner) fetchedBefore(name string) []string {
	if p.OnWindows() || p.diagnosis {
		return nil
	}
	switch name {
	case manifests.Kubelet: // which needs no unpacking, and so may arrive just after the API server's image
		if p.Role == config.Master {
			return p.planned("download.runc")
		}
	case manifests.ControllerManager:
		return p.planned("download.kubelet", "download.etcd")
	case manifests.Scheduler, manifests.KubeProxy, manifests.CloudController, manifests.CloudNodeManager, plugins:
		return p.planned("download.kubelet", "image."+manifests.APIServer)
	case manifests.CoreDNS, kubectl:
		return p.planned("image." + manifests.Scheduler)
	}
	return nil
}
