package steps

import (
	"path"

	"keelson/agent/etcd"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
)

// certificates issues a master's leaves, from its real name and addresses. The keys
// of the etcd and front proxy authorities stay in the kept config: no component reads them.
func (p *planner) certificates() {
	cp := p.ControlPlane
	resources := []plan.Resource{
		resource.User{Name: etcd.User, Home: etcd.DataFolder},
		resource.User{Name: certs.AdmitUser, Home: "/"},
		resource.File{Path: manifests.ClusterCAKeyFile, Content: []byte(cp.CAKey.Reveal()), Access: resource.Private},
		resource.File{Path: manifests.SignerFile, Content: certs.First([]byte(p.Cluster.CACertificate)), Access: resource.Public},
		resource.File{Path: manifests.EtcdCAFile, Content: []byte(p.TrustedEtcdCA()), Access: resource.Public},
		resource.File{Path: manifests.FrontProxyCAFile, Content: []byte(p.TrustedFrontProxyCA()), Access: resource.Public},
		resource.File{Path: manifests.ServiceAccountKeyFile, Content: []byte(cp.ServiceAccountKey.Reveal()), Access: resource.Private},
		resource.File{Path: manifests.ServiceAccountPublicKeyFile, Content: p.keys.serviceAccountPublic, Access: resource.Public},
	}
	owners := map[string]string{certs.EtcdServer: etcd.User, certs.EtcdPeer: etcd.User, certs.Admit: certs.AdmitUser}
	if p.facts.AdminHome != "" {
		owners[certs.Admin] = p.AdminUser
	}
	for _, leaf := range certs.MasterLeaves(p.Name, manifests.Strings(p.Addresses), p.APINames()) {
		resources = append(resources, resource.Certificate{
			Leaf: leaf, Authority: p.keys.authorities[leaf.Issuer], Owner: owners[leaf.Name],
			CertFile: manifests.CertFile(leaf.Name), KeyFile: manifests.KeyFile(leaf.Name),
		})
	}
	p.step("certificates", needs("config"), resources...)

	admin := p.CertKubeconfig(certs.Admin)
	kubeconfigs := []plan.Resource{p.settings(manifests.KubeconfigFile("admin"), admin)}
	if home := p.facts.AdminHome; home != "" {
		// kubectl edits this one, to switch namespace for instance.
		kubeconfigs = append(kubeconfigs,
			resource.Folder{Path: path.Join(home, ".kube"), Access: host.Access{Mode: 0o700, Owner: p.AdminUser}, Seed: true},
			resource.File{Path: path.Join(home, ".kube/config"), Content: admin[len(manifests.Header):], Access: host.Access{Mode: 0o600, Owner: p.AdminUser}, Seed: true})
	}
	p.step("kubeconfig", needs("certificates"), kubeconfigs...)
}
