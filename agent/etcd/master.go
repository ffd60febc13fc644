// Package etcd keeps a master in etcd's cluster, takes turns with the other
// masters, and saves and restores snapshots. Package membership makes the decisions.
package etcd

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"keelson/agent/azure"
	"keelson/agent/etcd/membership"
	"keelson/agent/host"
	"keelson/certs"
)

// The ports on which masters reach each other.
const (
	ClientPort = 2379
	PeerPort   = 2380
	// AnswerPort is where a master says what it is, also while etcd does not run.
	AnswerPort = 2390
)

// etcd's place on a master.
const (
	User       = "etcd"
	DataFolder = "/var/lib/etcddisk"
	// LogFolder exists once etcd has data: it makes the folder whole, in one step.
	LogFolder = memberFolder + "/wal"
	// InitialFile tells a blank etcd which cluster it is in. It is in /run so that
	// after a reboot a blank etcd never starts on an old decision.
	InitialFile = "/run/keelson/etcd-initial.env"

	memberFolder  = DataFolder + "/member"
	promiseFile   = "/var/lib/keelson/etcd-promise.json"
	restoringFile = "/run/keelson/restoring"
)

var public = host.Access{Mode: 0o644}

// A Master is this machine, as one of etcd's members. It connects on first use.
type Master struct {
	Self membership.Master
	// Count is how many masters there should be.
	Count int
	// Addresses are all the masters', if the config has them. If not, Azure is asked.
	Addresses []netip.Addr
	Azure     *azure.Client
	// Authority signs the certificate that this run uses. The ones on disk may be
	// expired or for an old address, and replacing them may itself need etcd.
	Authority *certs.Authority
	// Trusted is the authority's certificate in PEM, or a bundle with it.
	Trusted []byte

	tlsOnce sync.Once
	tls     *tls.Config
	tlsErr  error
	known   known
}

func (m *Master) tlsConfig() (*tls.Config, error) {
	m.tlsOnce.Do(func() {
		var pair certs.Pair
		if pair, m.tlsErr = m.Authority.Issue(certs.Leaf{Name: "agent", User: m.Self.Name, Client: true}, time.Now()); m.tlsErr != nil {
			return
		}
		m.tls = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool(), Certificates: make([]tls.Certificate, 1)}
		m.tls.RootCAs.AppendCertsFromPEM(m.Trusted)
		m.tls.Certificates[0], m.tlsErr = tls.X509KeyPair(pair.Certificate, pair.Key)
	})
	return m.tls, m.tlsErr
}

// URL is the HTTPS URL of a master's port.
func URL(address netip.Addr, port uint16) string {
	return "https://" + netip.AddrPortFrom(address, port).String()
}

// HasData reports whether this host's etcd has ever started. Not being able to tell is an error.
func HasData(h *host.Host) (bool, error) {
	entries, err := os.ReadDir(h.Path(LogFolder))
	if host.IsMissing(err) {
		return false, nil
	}
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".wal" }), err
}
