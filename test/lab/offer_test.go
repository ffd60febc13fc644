//go:build linux

package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

func editConfig(t *testing.T, dir, role string, edit func(*config.Node)) {
	t.Helper()
	name := filepath.Join(dir, "nodes", role+".yaml")
	node, err := config.Load(name)
	must(t, err)
	edit(node)
	must(t, os.WriteFile(name, node.Marshal(), 0o600))
}

func TestAFolderIsServedWhateverItAsksFor(t *testing.T) {
	l, ctx := labtest.Start(t), t.Context()
	dir := labtest.Generate(t, "examples/minimal.json",
		"--set", "orchestratorProfile.orchestratorRelease=1.33", "--set", "orchestratorProfile.orchestratorVersion=1.33.4",
		"--set", "orchestratorProfile.kubernetesConfig.kubeProxyMode=nftables")
	const runc = "http://203.0.113.7:8080/own/runc"
	editConfig(t, dir, "workers", func(n *config.Node) {
		n.Artifacts = map[string]string{"runc": runc}
		n.Digests[runc] = strings.Repeat("1", 64)
		n.Images = map[string]string{"pause": "own.example/sandbox:7"}
		n.Mirrors = config.Mirrors{
			Artifacts:  []string{"https://files.example/mirror"},
			Registries: map[string][]string{"registry.k8s.io": {"https://images.example:5000"}},
		}
	})
	must(t, l.Boot(ctx, dir, lab.Bare("workers")))
	must(t, l.Provision(ctx))
	must(t, l.Check(ctx))

	requests, err := l.Requests(ctx)
	must(t, err)
	for _, start := range []string{
		runc, "https://own.example/v2/sandbox/blobs/", "https://images.example:5000/v2/kube-proxy/manifests/v1.33.4",
		"https://files.example/mirror/dl.k8s.io/release/v1.33.4/",
	} {
		if !slices.ContainsFunc(requests, func(r web.Request) bool { return r.Status == 200 && strings.HasPrefix(r.URL, start) }) {
			t.Errorf("nothing was served from %s: %+v", start, requests)
		}
	}
	worker, err := l.Host(ctx, "workers")
	must(t, err)
	expect(t, worker, "kubelet --version; nft list tables | grep -c 'ip kube-proxy'", "Kubernetes v1.33.4\n1")
}

func TestAVersionThatTheLabLacksIsRefused(t *testing.T) {
	l, dir := labtest.StartWith(t, ""), labtest.Generate(t, "examples/minimal.json")
	editConfig(t, dir, "master", func(n *config.Node) { n.Versions.Etcd = "3.6.0" })
	if err := l.Boot(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "but not 3.6.0") {
		t.Errorf("error = %v", err)
	}
}
