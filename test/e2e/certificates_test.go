//go:build linux

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// inventory is what agent certs check prints.
type inventory struct {
	ExitCode     int
	Certificates []resource.Dates
	Warnings     []plan.Failure
	Failure      *plan.Failure
}

func (n node) inventory() (found inventory) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(n.agent("certs", "check", "--output=json").Stdout), &found))
	return found
}

// leaves returns the certificates in files that a renewal replaces.
func (i inventory) leaves() []resource.Dates {
	return slices.DeleteFunc(slices.Clone(i.Certificates), func(d resource.Dates) bool {
		return d.Kind != certs.KindLeaf && d.Kind != certs.KindKubelet || strings.HasPrefix(d.Path, "/api/")
	})
}

// wantValid checks that every certificate of the inventory is good for most of a year.
func (n node) wantValid() inventory {
	n.t.Helper()
	found := n.inventory()
	bad := func(d resource.Dates) bool {
		return d.State != certs.Valid || time.Until(d.NotAfter) < 300*24*time.Hour
	}
	if found.ExitCode != 0 || len(found.Warnings) > 0 || len(found.leaves()) < 2 || slices.ContainsFunc(found.Certificates, bad) {
		n.t.Errorf("%s: %+v", n.Name, n.agent("certs", "check"))
	}
	return found
}

// redated signs the first certificate of a text again, to end at another time. The rest of the text stays.
func redated(text []byte, master *config.Node, end time.Time) []byte {
	block, rest := pem.Decode(text)
	leaf, cp := fixture.Must(x509.ParseCertificate(block.Bytes)), master.ControlPlane
	leaf.NotBefore, leaf.NotAfter = end.Add(-certs.LeafLifetime), end
	for _, a := range []config.Authority{{Certificate: master.Cluster.CACertificate, Key: cp.CAKey}, cp.EtcdCA, cp.FrontProxyCA} {
		if signer := fixture.Must(tls.X509KeyPair([]byte(a.Certificate), []byte(a.Key.Reveal()))); leaf.CheckSignatureFrom(signer.Leaf) == nil {
			block.Bytes = fixture.Must(x509.CreateCertificate(rand.Reader, leaf, signer.Leaf, leaf.PublicKey, signer.PrivateKey))
			return append(pem.EncodeToMemory(block), rest...)
		}
	}
	panic("none of the cluster's authorities has signed " + leaf.Subject.String())
}

// age has every leaf of a node end at some time from now. The lab's clock is the machine's, and cannot be moved.
func (n node) age(master *config.Node, left time.Duration) {
	n.t.Helper()
	for _, d := range n.inventory().leaves() {
		write := n.Command(n.t.Context(), "sh", "-c", `cat >"$0"`, d.Path) // which follows a link, and keeps the owner
		write.Stdin = strings.NewReader(string(redated(fixture.Must(n.ReadFile(n.t.Context(), d.Path)), master, time.Now().Add(left))))
		must(n.t, write.Run())
	}
}

// expireEverything leaves a cluster as two years without a renewal would, with no connection left from before.
func expireEverything(t *testing.T, l *lab.Lab) {
	t.Helper()
	all := masters(t, l)
	keys := all[0].keptConfig()
	nodes := allNodes(t, l)
	together(nodes, func(n node) bool { n.age(keys, -24*time.Hour); return true })
	together(nodes, func(n node) string {
		if n.Role == "master" {
			return n.sh("systemctl kill --signal=KILL etcd; pkill -KILL -x kube-apiserver; systemctl restart kubelet")
		}
		return n.sh("systemctl restart --no-block kubelet")
	})
	for _, n := range nodes {
		if found := n.inventory(); found.ExitCode != 205 || found.Failure.ID != "certificate-expired" {
			t.Fatalf("%s: %+v", n.Name, found)
		}
	}
	if run := all[0].agent("etcd", "members", "--timeout=1s"); run.ExitCode == 0 {
		t.Fatalf("etcd serves: %+v", run)
	}
}

// wantHeard waits until every Node is Ready and its kubelet has renewed its lease: after an outage, Ready alone may be old news.
func wantHeard(t *testing.T, l *lab.Lab) {
	t.Helper()
	since := time.Now()
	must(t, l.WaitReady(t.Context()))
	client := fixture.Must(l.Client(t.Context()))
	for _, h := range fixture.Must(l.Hosts(t.Context())) {
		eventually(t, func() error {
			lease, err := client.CoordinationV1().Leases("kube-node-lease").Get(t.Context(), h.Name, metav1.GetOptions{})
			if err == nil && lease.Spec.RenewTime.Time.Before(since.Add(-12*time.Second)) {
				err = fmt.Errorf("%s was last heard at %s", h.Name, lease.Spec.RenewTime)
			}
			return err
		})
	}
}

func TestThreeMastersRenewTheirCertificates(t *testing.T) {
	needSoak(t)
	l, ctx := labtest.Start(t), t.Context()
	must(t, l.Deploy(ctx, labtest.Generate(t, "examples/minimal.json", "--set", "masterProfile.count=3")))
	must(t, l.Provision(ctx))
	all, worker := masters(t, l), nodeOf(t, l, "workers")
	keys := all[0].keptConfig()
	if listed := all[0].agent("certs", "check").Stdout; !strings.Contains(listed, "/secrets/metrics-server-tls") {
		t.Errorf("the inventory lacks what is in the API:\n%s", listed)
	}
	const timer = "systemctl is-active " + manifests.RenewalTimer + " && timeout 400 systemctl start " + manifests.RenewalUnit + " || { journalctl -u " + manifests.RenewalUnit + " >&2; exit 1; }"

	t.Run("a worker renews with its own certificate, and only when asked", func(t *testing.T) {
		n := node{worker.Host, t}
		read := "cat " + manifests.KubeletClientFile + " | cksum; cat " + manifests.KubeletServerFile + " | cksum; pgrep -x kubelet"
		before := n.sh(read)
		if n.sh(timer); n.sh(read) != before {
			t.Error("the timer has renewed what was not due")
		}
		wantSuccess(t, n.agent("certs", "renew", "--timeout=90s"))
		for line := range strings.Lines(n.sh(read)) {
			if slices.Contains(strings.Split(before, "\n"), strings.TrimSpace(line)) {
				t.Errorf("%q is as before", line)
			}
		}
		if n.wantValid(); strings.Contains(all[0].sh("journalctl -u "+manifests.AdmitUnit), " again, its earlier kubelet") {
			t.Error("it has used the pool's token")
		}
	})

	t.Run("the timers renew in time, one master after another", func(t *testing.T) {
		w := newWriter(t, l)
		nodes := append(masters(t, l), node{worker.Host, t})
		together(nodes, func(n node) bool { n.age(keys, 30*24*time.Hour); return true })
		if found := nodes[0].inventory(); found.ExitCode != 0 || len(found.Warnings) != len(found.leaves()) {
			t.Errorf("%+v", found)
		}
		together(nodes, func(n node) string { return n.sh(timer) })
		w.wantAllServed(t)
		together(nodes, node.wantValid)
	})

	t.Run("everything has expired, and someone goes from master to master", func(t *testing.T) {
		expireEverything(t, l)
		for i, n := range masters(t, l) {
			run := n.agent("certs", "renew", "--timeout=3m")
			if wantSuccess(t, run); strings.Contains(run.Stderr, "masters-expired") != (i == 0) {
				t.Errorf("%s: %+v", n.Name, run)
			}
		}
		wantSuccess(t, worker.agent("certs", "renew", "--timeout=2m"))
		for _, n := range masters(t, l) {
			eventually(t, func() error {
				if run := n.agent("status"); run.ExitCode != 0 {
					return fmt.Errorf("%s: %+v", n.Name, run)
				}
				return nil
			})
			n.wantValid()
		}
		wantWhole(t, l)
		wantHeard(t, l)
		must(t, l.Check(ctx))
	})
}
