package steps

import (
	"crypto/x509"

	"keelson/agent/config"
	"keelson/agent/input"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
)

// keys are a config's keys and certificates, read and checked.
type keys struct {
	authorities map[certs.Issuer]*certs.Authority
	// serviceAccountPublic has each key whose tokens are accepted.
	serviceAccountPublic []byte
	// ends watch the authorities that sign.
	ends []plan.Resource
}

func (k *keys) read(n *config.Node) (problems input.Problems) {
	cp, r := n.ControlPlane, &n.Rotation
	if n.Role != config.Master {
		k.certificate("cluster.caCertificate", n.Cluster.CACertificate, &problems)
		besideOwn("rotation.caCertificate", r.CACertificate, &problems)
		return problems
	}

	k.authorities = map[certs.Issuer]*certs.Authority{}
	for _, a := range []struct {
		issuer                          certs.Issuer
		certField, keyField, otherField string
		config.Authority
		other string
	}{
		{certs.ClusterCA, "cluster.caCertificate", "controlPlane.caKey", "rotation.caCertificate", config.Authority{Certificate: n.Cluster.CACertificate, Key: cp.CAKey}, r.CACertificate},
		{certs.EtcdCA, "controlPlane.etcdCA.certificate", "controlPlane.etcdCA.key", "rotation.etcdCACertificate", cp.EtcdCA, r.EtcdCACertificate},
		{certs.FrontProxyCA, "controlPlane.frontProxyCA.certificate", "controlPlane.frontProxyCA.key", "rotation.frontProxyCACertificate", cp.FrontProxyCA, r.FrontProxyCACertificate},
	} {
		apart := func(field string, certificate *x509.Certificate) {
			if certificate != nil && a.issuer != certs.ClusterCA && certs.Includes([]byte(n.TrustedCA()), certificate) {
				problems.Add(field, "must not be the cluster's authority, which signs every worker's certificate")
			}
		}
		apart(a.otherField, besideOwn(a.otherField, a.other, &problems))
		if !k.certificate(a.certField, a.Certificate, &problems) {
			continue
		}
		authority, err := certs.ParseAuthority(certs.Pair{Certificate: []byte(a.Certificate), Key: []byte(a.Key.Reveal())})
		if err != nil {
			problems.Add(a.keyField, "%v", err)
			continue
		}
		apart(a.certField, authority.Certificate())
		authority.Batch, k.authorities[a.issuer] = r.Batch, authority
	}
	if authority := k.authorities[certs.ClusterCA]; authority != nil && r.Endorsement != "" {
		if err := authority.Show([]byte(r.Endorsement)); err != nil {
			problems.Add("rotation.endorsement", "%v", err)
		}
	}
	k.accept("controlPlane.serviceAccountKey", cp.ServiceAccountKey, &problems)
	if r.ServiceAccountKey != "" {
		k.accept("rotation.serviceAccountKey", r.ServiceAccountKey, &problems)
	}
	return problems
}

// certificate reads an authority that signs, and reports whether it is one.
func (k *keys) certificate(field, text string, problems *input.Problems) bool {
	certificate, err := certs.ParseCA([]byte(text))
	if err != nil {
		problems.Add(field, "%v", err)
		return false
	}
	k.ends = append(k.ends, resource.AuthorityEnd{Field: field, Certificate: certificate})
	return true
}

// besideOwn reads an authority that is only trusted, if there is one.
func besideOwn(field, text string, problems *input.Problems) *x509.Certificate {
	certificate, err := certs.ParseCA([]byte(text))
	if err != nil && text != "" {
		problems.Add(field, "%v", err)
	}
	return certificate
}

func (k *keys) accept(field string, key config.Secret, problems *input.Problems) {
	public, err := certs.PublicKey([]byte(key.Reveal()))
	if err != nil {
		problems.Add(field, "%v", err)
	}
	k.serviceAccountPublic = append(k.serviceAccountPublic, public...)
}
