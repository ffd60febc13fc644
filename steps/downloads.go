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

// kubectl is the one program that no step runs.
const kubectl = "kubectl"

// downloads gives each program that the node runs a step of its own. It returns the rest, which follow the images.
func (p *planner) downloads() (late []manifests.Artifact) {
	p.problems.Merge(sharedDigests(p.Node.Node, p.facts.Arch))
	for _, a := range manifests.Artifacts(p.Node.Node, p.facts.Arch) {
		if a.Name == kubectl {
			late = append(late, a)
		} else if a.Name != manifests.CredentialProvider || p.InCloud {
			p.download(a)
		}
	}
	return late
}

// sharedDigests finds programs that are pinned alike. The cache keeps files by digest, so it would hand out one as the other.
func sharedDigests(n *config.Node, arch string) (problems input.Problems) {
	owners := map[string]string{}
	for _, a := range manifests.Artifacts(n, arch) {
		digest := strings.ToLower(n.Digests[a.URL])
		if owner, taken := owners[digest]; taken && digest != "" {
			problems.Add(input.Join("artifacts", a.Name), "has the same SHA-256 as %s, which is another program; give each the digest of its own file", owner)
		} else {
			owners[digest] = a.Name
		}
	}
	return problems
}

func (p *planner) download(a manifests.Artifact) {
	source := download.Request{
		URL: a.URL, SHA256: p.Digests[a.URL], ChecksumURL: a.ChecksumURL, Mirrors: p.Mirrors.Artifacts, Route: p.Route(), Unavailable: failure.DownloadFailed,
	}
	if a.Name == "cni" || a.Name == "azure-cni" || a.Name == manifests.CredentialProvider {
		source.Unavailable = failure.CNIDownloadFailed
	}
	// A connection from a pod's address would stall once that address leaves the host,
	// and a mirror or proxy under .local does not resolve until the resolver is set up.
	p.step("download."+a.Name, append(p.planned("pod-addresses", "host.system"), p.fetchedBefore(a.Name)...),
		resource.Artifact{Name: a.Name, Source: source, Files: a.Files})
}

// fetchedBefore returns the steps that a download or an image lets go first. Transfers share the
// node's link, so if all began together, nothing could start until nearly all had ended. In this
// order containerd is soon there to pull, the kubelet and the API server start while the rest
// arrives, and some transfer is always under way while another is unpacked.
func (p *planner) fetchedBefore(name string) []string {
	if p.OnWindows() || p.diagnosis {
		return nil
	}
	switch name {
	case manifests.Etcd:
		return p.planned("download.containerd")
	case manifests.ControllerManager:
		return p.planned("download.kubelet", "download.etcd")
	case manifests.Scheduler, manifests.KubeProxy, manifests.CloudController, manifests.CloudNodeManager, kubectl:
		return p.planned("download.kubelet", "image."+manifests.APIServer)
	case manifests.CoreDNS:
		return p.planned("image." + manifests.Scheduler)
	}
	return nil
}
