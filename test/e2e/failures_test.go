//go:build linux

package e2e

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/certs"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

func artifactURL(n node, name string) string {
	artifacts := manifests.Artifacts(n.config(), runtime.GOARCH)
	return artifacts[slices.IndexFunc(artifacts, func(a manifests.Artifact) bool { return a.Name == name })].URL
}

// TestFailuresNameTheirCause breaks one thing at a time. Once it is mended, the next
// run goes on without any cleaning up.
func TestFailuresNameTheirCause(t *testing.T) {
	l := labtest.Start(t)
	must(t, l.Boot(t.Context(), labtest.Generate(t, "examples/minimal.json"), lab.Bare("workers")))
	master, worker := nodeOf(t, l, "master"), nodeOf(t, l, "workers")
	broken := func(n node, spoil func(*config.Node), exit int, id, evidence string, flags ...string) {
		t.Helper()
		defer n.edit(spoil)()
		n.wantFailure(exit, id, evidence, flags...)
	}

	worker.sh("touch /run/before")
	broken(worker, func(c *config.Node) { c.Pool, c.Versions.Runc = "A", "" }, 2, "config-invalid", "versions.runc: is required\npool: must be")
	if touched := worker.sh("find /etc /usr/local /opt /var/lib /var/cache /var/log/azure /run/keelson -type f -newer /run/before ! -path " + lab.ConfigPath + " 2>/dev/null || true"); touched != "" {
		t.Errorf("an invalid config changed %s", touched)
	}

	for _, c := range []struct {
		artifact     string
		fault        web.Fault
		exit         int
		id, evidence string
		absent       string
	}{
		{"kubelet", web.Corrupt, 31, "digest-mismatch", "expected", "kubelet"},
		{"cni", web.NotFound, 41, "cni-download-failed", "404", "bridge"},
	} {
		worker.sh("rm -rf /var/cache/keelson /opt/cni/bin /usr/local/bin/kubelet")
		url := artifactURL(worker, c.artifact)
		must(t, l.SetFault(t.Context(), url, c.fault))
		worker.wantFailure(c.exit, c.id, c.evidence)
		if left := worker.sh("find /usr/local /opt /var/cache/keelson -name '*.keelson' -o -name " + c.absent + " 2>/dev/null || true"); left != "" {
			t.Errorf("%s left %s", c.id, left)
		}
		must(t, l.SetFault(t.Context(), url, web.Healthy))
	}
	broken(worker, func(c *config.Node) { c.Images = map[string]string{"pause": "registry.k8s.io/pause:0"} }, 35, "image-not-found", "pause:0")
	worker.wantFailure(51, "api-refused", "connection refused", "--timeout=8s") // the master is not provisioned yet

	broken(master, func(c *config.Node) { c.ControlPlane.Etcd.DiskLUN = new(5) }, 13, "etcd-disk-missing", "lun5", "--timeout=15s")
	broken(master, func(c *config.Node) { setFlag(&c.ControlPlane.Etcd.Flags, "--nonsense", "1") }, 14, "etcd-failed", "-nonsense")
	broken(master, func(c *config.Node) { setFlag(&c.ControlPlane.APIServerFlags, "--nonsense", "1") }, 30, "control-plane-failed", "unknown flag: --nonsense")
	master.mustProvision()

	broken(worker, func(c *config.Node) { c.Cluster.APIServer = "nowhere.lab.test" }, 52, "api-name-unresolved", "no such host", "--timeout=3s")
	broken(worker, func(c *config.Node) { c.Cluster.CACertificate = fixture.Authority(certs.ClusterCA).Certificate }, 51, "api-untrusted", "unknown authority")
	broken(worker, func(c *config.Node) { c.BootstrapToken = fixture.Token }, 51, "api-unauthorized", "id abc123", "--timeout=3s")
	broken(worker, func(c *config.Node) { setFlag(&c.Kubelet.Flags, "--nonsense", "1") }, 34, "kubelet-failed", "unknown flag: --nonsense")
	worker.mustProvision()

	other := labtest.Generate(t, "examples/minimal.json")
	broken(master, func(c *config.Node) { *c = *fixture.Must(config.Load(other + "/nodes/master.yaml")) }, 2, "host-taken", "cluster.caCertificate is another")
	must(t, l.Check(t.Context()))
}

// TestAClusterFromMirrors also covers the other proxy mode and a master without a data disk.
func TestAClusterFromMirrors(t *testing.T) {
	l := labtest.Start(t)
	must(t, l.Boot(t.Context(), labtest.Generate(t, "examples/minimal.json"), lab.Bare("workers")))
	for _, site := range []string{"https://dl.k8s.io/", "https://github.com/", "https://registry.k8s.io/"} {
		must(t, l.SetFault(t.Context(), site, web.Off))
	}
	for _, role := range []string{"master", "workers"} {
		nodeOf(t, l, role).edit(func(c *config.Node) {
			c.Mirrors = config.Mirrors{Artifacts: []string{lab.Mirror}, Registries: map[string][]string{"registry.k8s.io": {lab.Mirror}}}
			c.Network.ProxyMode = "nftables"
			if c.ControlPlane != nil {
				c.ControlPlane.Etcd.DiskLUN = nil
			}
		})
	}

	// An image without nft: apt-get takes it from a repository on the host's own disk.
	worker := nodeOf(t, l, "workers")
	worker.sh(`mkdir -p /srv/repository /srv/package/DEBIAN /srv/package/usr/sbin; cd /srv
		mv /usr/sbin/nft package/usr/sbin
		printf 'Package: nftables\nVersion: 99\nArchitecture: all\nMaintainer: test\nDescription: nft\n' >package/DEBIAN/control
		dpkg-deb --build package repository/nftables.deb
		cd repository
		{ cat ../package/DEBIAN/control; echo Filename: ./nftables.deb; echo Size: $(stat -c %s nftables.deb); echo SHA256: $(sha256sum <nftables.deb | cut -c-64); } >Packages
		rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list`)

	must(t, l.Provision(t.Context()))
	must(t, l.Check(t.Context()))
	if rules := worker.sh("nft list ruleset"); !strings.Contains(rules, "table ip kube-proxy") || !strings.Contains(rules, "table inet keelson") {
		t.Errorf("the worker's rules are:\n%s", rules)
	}
}
