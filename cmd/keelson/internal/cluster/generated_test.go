package cluster

import (
	"bytes"
	"testing"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/document"
)

func TestAnotherClusterSharesOnlyTheUsersOwnKeys(t *testing.T) {
	const rename = "masterProfile.dnsPrefix=clone"
	own := mustBuild(t, draft(minimal), Options{}).Model.Certificates
	first := mustBuild(t, draft(minimal, kc+"enableDataEncryptionAtRest=true",
		"certificateProfile.caCertificate="+own.EtcdCACertificate, "certificateProfile.caPrivateKey="+own.EtcdCAKey.Reveal()), Options{})
	edited, unrecorded := *first.Model, *first.Model
	edited.Master.DNSPrefix, unrecorded.GeneratedKeys = "clone", apimodel.GeneratedKeys{}
	for name, d := range map[string]*Draft{
		"--set":     reopen(t, first, rename),
		"edited":    reopen(t, &Cluster{saved: document.Encode(edited)}),
		"no record": reopen(t, &Cluster{saved: document.Encode(unrecorded)}, rename),
	} {
		clone, was := mustBuild(t, d, Options{}), first.Model.Certificates
		if clone.Model.Certificates.CAKey != was.CAKey {
			t.Errorf("%s: the user's authority is gone", name)
		}
		for i, key := range []apimodel.Secret{was.EtcdCAKey, was.FrontProxyCAKey, was.ServiceAccountKey, was.AdminKey, was.BootstrapTokens["workers"], first.Model.Kubernetes().EncryptionKey} {
			if bytes.Contains(clone.saved, bytes.TrimSpace(document.Encode(key))) {
				t.Errorf("%s: key %d is shared", name, i)
			}
		}
	}
}
