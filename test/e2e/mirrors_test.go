//go:build linux

package e2e

import (
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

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

	worker := nodeOf(t, l, "workers")
	worker.sh(withoutNft)

	must(t, l.Provision(t.Context()))
	must(t, l.Check(t.Context()))
	if rules := worker.sh("nft list ruleset"); !strings.Contains(rules, "table ip kube-proxy") || !strings.Contains(rules, "table inet keelson") {
		t.Errorf("the worker's rules are:\n%s", rules)
	}
}
