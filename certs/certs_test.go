package certs_test

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/certs"
	"keelson/test/fixture"
)

func newAuthority() *certs.Authority {
	return fixture.Must(certs.ParseAuthority(fixture.Must(certs.NewAuthority(certs.ClusterCA))))
}

// rsaAuthority is the kind that aks-engine's users bring.
func rsaAuthority() *certs.Authority {
	key := fixture.Must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, NotAfter: time.Now().Add(time.Hour),
	}
	return fixture.Must(certs.ParseAuthority(certs.Pair{
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: fixture.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}))
}

func TestEveryLeafVerifiesForItsUsesAlone(t *testing.T) {
	for _, authority := range []*certs.Authority{newAuthority(), rsaAuthority()} {
		roots := x509.NewCertPool()
		roots.AddCert(authority.Certificate())
		for _, leaf := range certs.MasterLeaves("master-0", []string{"10.0.0.5", "fc00::5"}, []string{"API.example.test", "*.example.test"}) {
			pair := fixture.Must(authority.Issue(leaf, time.Now()))
			issued := fixture.Must(tls.X509KeyPair(pair.Certificate, pair.Key)).Leaf
			verifies := func(host string, usage x509.ExtKeyUsage) bool {
				_, err := issued.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}})
				return err == nil
			}
			if verifies("", x509.ExtKeyUsageClientAuth) != leaf.Client || verifies("", x509.ExtKeyUsageServerAuth) != (leaf.Hosts != nil) {
				t.Errorf("%s has the uses %v", leaf.Name, issued.ExtKeyUsage)
			}
			for _, host := range leaf.Hosts {
				if !verifies(strings.Replace(host, "*", "any", 1), x509.ExtKeyUsageServerAuth) {
					t.Errorf("%s does not serve %s", leaf.Name, host)
				}
			}
			if _, isECDSA := issued.PublicKey.(*ecdsa.PublicKey); issued.IsCA || !isECDSA {
				t.Errorf("%s is an authority, or not ECDSA", leaf.Name)
			}
			if reason := authority.Stale(leaf, pair, time.Now()); reason != "" {
				t.Errorf("%s is stale at once: %s", leaf.Name, reason)
			}
		}
	}
}

func TestALeafIsIssuedAgainOnlyForAReason(t *testing.T) {
	authority, now := newAuthority(), time.Now()
	leaf := certs.Leaf{Name: "x", User: "x", Hosts: []string{"a.test", "10.0.0.1"}}
	pair := fixture.Must(authority.Issue(leaf, now))
	other := fixture.Must(newAuthority().Issue(leaf, now))
	with := func(hosts ...string) certs.Leaf { return certs.Leaf{User: "x", Hosts: hosts} }
	renewal := now.Add(certs.LeafLifetime - certs.RenewBefore)
	for _, c := range []struct {
		want string
		leaf certs.Leaf
		pair certs.Pair
		at   time.Time
	}{
		{"", with("A.TEST"), pair, now}, // a name to spare is no reason
		{"", leaf, pair, renewal.Add(-time.Hour)},
		{"it is valid only until", leaf, pair, renewal.Add(time.Hour)},
		{"it is valid only from", leaf, pair, now.Add(-2 * time.Hour)},
		{"it is missing", leaf, certs.Pair{Certificate: pair.Certificate}, now},
		{"it is damaged", leaf, certs.Pair{Certificate: pair.Certificate[:100], Key: pair.Key}, now},
		{"its key is missing", leaf, certs.Pair{Certificate: pair.Certificate, Key: other.Key}, now},
		{"it is signed by another authority", leaf, other, now},
		{"it lacks the name b.test, 10.0.0.2", with("a.test", "b.test", "10.0.0.2"), pair, now},
		{"it lacks the name y", certs.Leaf{User: "y"}, pair, now},
	} {
		if got := authority.Stale(c.leaf, c.pair, c.at); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestParseAuthorityRefuses(t *testing.T) {
	a, b := fixture.Must(certs.NewAuthority(certs.EtcdCA)), fixture.Must(certs.NewAuthority(certs.EtcdCA))
	for want, pair := range map[string]certs.Pair{
		"is not the key of":        {Certificate: a.Certificate, Key: b.Key},
		"is not an unencrypted":    {Certificate: a.Certificate, Key: []byte("x")},
		"is not an authority's":    fixture.Must(newAuthority().Issue(certs.AdminLeaf(), time.Now())),
		"with nothing else beside": {Certificate: slices.Concat(a.Certificate, a.Key), Key: a.Key}, // the key would reach every worker
	} {
		if _, err := certs.ParseAuthority(pair); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
