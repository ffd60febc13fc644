package steps

import (
	"bytes"
	"slices"

	certutil "k8s.io/client-go/util/cert"

	"keelson/agent/config"
	"keelson/agent/host"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
)

var authorityFiles = []string{manifests.ClusterCAFile, manifests.EtcdCAFile, manifests.FrontProxyCAFile}

// Certificates is a node's inventory, with a client of its API server.
type Certificates struct {
	Inventory []resource.Validity
	API       *kube.Client
}

// CertificatesOf returns those of the node that a valid config makes.
func CertificatesOf(n *config.Node, facts host.Facts) (Certificates, error) {
	p, err := buildSound(n, facts, Request{})
	if err != nil {
		return Certificates{}, err
	}
	return Certificates{inventory(p.steps), p.api}, nil
}

// inventory lists every certificate of a plan. It is read off the resources that make
// them, so that none can be issued and not watched.
func inventory(steps []plan.Step) (all []resource.Validity) {
	add := func(kind certs.Kind, path string) { all = append(all, resource.Validity{Kind: kind, Path: path}) }
	for _, step := range steps {
		for _, r := range step.Resources {
			if shared, is := r.(resource.Shared); is {
				r = shared.Resource
			}
			switch r := r.(type) {
			case resource.Certificate:
				all = append(all, resource.Validity{Kind: certs.KindLeaf, Path: r.CertFile, Issued: &r})
			case resource.SecretCertificate:
				all = append(all, resource.Validity{Kind: certs.KindLeaf, Path: kube.Path(r.Object.Object), API: r.Object.API})
			case resource.KubeletCertificates:
				add(certs.KindKubelet, r.ClientFile)
				add(certs.KindKubelet, r.ServingFile)
			case resource.BootstrappedKubeconfig:
				add(certs.KindKubeconfig, r.Path)
			case resource.File:
				if kind := kindOf(r); kind != "" {
					add(kind, r.Path)
				}
			}
		}
	}
	order := []certs.Kind{certs.KindAuthority, certs.KindLeaf, certs.KindKubelet, certs.KindKubeconfig, certs.KindOwn}
	slices.SortStableFunc(all, func(a, b resource.Validity) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return all
}

// kindOf returns "" for a file without a certificate that is worth watching.
func kindOf(f resource.File) certs.Kind {
	switch {
	case slices.Contains(authorityFiles, f.Path):
		return certs.KindAuthority
	case f.Path == KeptConfig:
		return ""
	case bytes.Contains(f.Content, []byte("client-certificate")) && bytes.Contains(f.Content, []byte("users")):
		return certs.KindKubeconfig
	}
	if chain, _ := certutil.ParseCertsPEM(f.Content); len(chain) > 0 && !chain[0].IsCA && f.Secret() {
		return certs.KindOwn
	}
	return ""
}

// FoundCertificates stands in for the inventory of a node whose config cannot be read.
func FoundCertificates(h *host.Host) (all []resource.Validity) {
	for _, name := range h.Glob(manifests.CertFile("*")) {
		if slices.Contains(authorityFiles, name) {
			all = slices.Insert(all, 0, resource.Validity{Kind: certs.KindAuthority, Path: name})
		} else if name != manifests.SignerFile {
			all = append(all, resource.Validity{Kind: certs.KindLeaf, Path: name})
		}
	}
	if h.Exists(manifests.BootstrapTokenFile) || h.Exists(manifests.KubeletClientFile) {
		all = append(all,
			resource.Validity{Kind: certs.KindKubelet, Path: manifests.KubeletClientFile}, resource.Validity{Kind: certs.KindKubelet, Path: manifests.KubeletServerFile})
	}
	return all
}
