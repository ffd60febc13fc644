package manifests

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"keelson/agent/config"
)

// Arches are the processors that a Linux node may have.
var Arches = []string{"amd64", "arm64"}

// An Artifact is one download.
type Artifact struct {
	Name, URL string
	// ChecksumURL is the publisher's file with the download's SHA-256.
	ChecksumURL string
	// Files says where each member of the archive goes. A download that is the
	// program itself has the one member "".
	Files map[string]string
}

// Artifacts returns what a node downloads, from each program's own publisher
// unless the config names another URL.
func Artifacts(n *config.Node, arch string) []Artifact {
	var artifacts []Artifact
	if n.OnWindows() {
		artifacts = windowsArtifacts(n)
	} else {
		artifacts = linuxArtifacts(n, arch)
	}
	artifacts = slices.Concat(artifacts, azureCNIArtifacts(n, arch), credentialProviderArtifacts(n, arch))
	for i, a := range artifacts {
		artifacts[i].URL = cmp.Or(n.Artifacts[a.Name], a.URL)
	}
	return artifacts
}

func release(repository, version string) string {
	return "https://github.com/" + repository + "/releases/download/v" + version + "/"
}

// releaseRecord is GitHub's record of a release's uploads, which has their digests.
func releaseRecord(repository, version string) string {
	return "https://api.github.com/repos/" + repository + "/releases/tags/v" + version
}

func linuxArtifacts(n *config.Node, arch string) []Artifact {
	v := n.Versions
	kubernetes := func(name string) Artifact {
		url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", v.Kubernetes, arch, name)
		return Artifact{name, url, url + ".sha256", map[string]string{"": Program(name)}}
	}
	containerd := release("containerd/containerd", v.Containerd) + fmt.Sprintf("containerd-%s-linux-%s.tar.gz", v.Containerd, arch)
	runc := release("opencontainers/runc", v.Runc)
	cni := release("containernetworking/plugins", v.CNI) + fmt.Sprintf("cni-plugins-linux-%s-v%s.tgz", arch, v.CNI)

	artifacts := []Artifact{
		{"containerd", containerd, containerd + ".sha256sum", members("bin", BinFolder, "containerd", "containerd-shim-runc-v2", "ctr")},
		{"runc", runc + "runc." + arch, runc + "runc.sha256sum", map[string]string{"": Program("runc")}},
		{"cni", cni, cni + ".sha256", members(".", CNIBinFolder, "bridge", "host-local", "loopback", "portmap")},
		kubernetes("kubelet"),
	}
	if n.Role == config.Master {
		etcd, folder := release("etcd-io/etcd", v.Etcd), fmt.Sprintf("etcd-v%s-linux-%s", v.Etcd, arch)
		artifacts = append(artifacts,
			Artifact{"etcd", etcd + folder + ".tar.gz", etcd + "SHA256SUMS", members(folder, BinFolder, "etcd", "etcdctl", "etcdutl")},
			kubernetes("kubectl"))
	}
	return artifacts
}

func members(from, to string, names ...string) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		files[path.Join(from, name)] = path.Join(to, name)
	}
	return files
}

// ArtifactURLs returns every URL that a node with this config may download, on any processor.
func ArtifactURLs(n *config.Node) []string {
	var urls []string
	for _, arch := range Arches {
		for _, a := range Artifacts(n, arch) {
			urls = append(urls, a.URL)
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}
