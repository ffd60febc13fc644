package steps_test

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"keelson/agent/config"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/steps"
	"keelson/test/fixture"
)

// order returns, for each step, all those that end before it starts.
func order(n *config.Node) map[string]map[string]bool {
	after := map[string]map[string]bool{}
	for _, step := range fixture.Must(steps.Plan(n, host.ExampleFacts(n), steps.Request{})).Steps {
		after[step.ID] = map[string]bool{}
		for _, need := range step.Needs {
			after[step.ID][need] = true
			maps.Copy(after[step.ID], after[need])
		}
	}
	return after
}

func TestWhatStartsFirstIsFetchedFirst(t *testing.T) {
	after := order(fixture.Master())
	first := []string{"download.kubelet", "download.etcd", "image.pause", "image.kube-apiserver"}
	for _, id := range first {
		if after[id] == nil || slices.ContainsFunc(first, func(other string) bool { return after[id][other] }) {
			t.Errorf("%s does not overlap with all of %v", id, first)
		}
	}
	for _, id := range []string{"download.kubectl", "download.cni", "image.kube-proxy", "image.coredns"} {
		if !after[id]["download.kubelet"] || !after[id]["image.kube-apiserver"] {
			t.Errorf("%s competes with the kubelet or the API server for the link", id)
		}
		if after[id]["kubelet"] || after["kube-apiserver"][id] {
			t.Errorf("%s is not fetched while the API server starts", id)
		}
	}
}

func TestNoNodeGetsItsPodNetworkBeforeThePlugins(t *testing.T) {
	for _, n := range []*config.Node{fixture.Master(), fixture.Worker()} {
		if !order(n)["pod-network"]["download.cni"] {
			t.Errorf("a %s could be Ready without them", n.Role)
		}
	}
}

func TestOnlyALoneAPIServerStartsBeforeTheFoundingRecord(t *testing.T) {
	after := order(fixture.Master())
	if after["kube-apiserver.manifest"]["etcd.founding"] {
		t.Error("the API server waits for etcd's election")
	}
	for _, id := range []string{"kube-apiserver", "kube-controller-manager.manifest", "kube-scheduler.manifest", "access", "addons", "node"} {
		if !after[id]["etcd.founding"] {
			t.Errorf("%s may come before the record", id)
		}
	}
	for name, change := range map[string]func(*config.ControlPlane){
		"peers": func(c *config.ControlPlane) {
			first := c.Addresses[0]
			c.Count, c.Addresses = 3, []netip.Addr{first, first.Next(), first.Next().Next()}
		},
		"a key": func(c *config.ControlPlane) { c.EncryptionKey = localKey },
	} {
		n := fixture.Master()
		if change(n.ControlPlane); order(n)["etcd.founding"] != nil {
			t.Errorf("a master with %s does not wait for etcd", name)
		}
	}
}

func TestAddonsAreRemovedAfterTheSameStepsWhateverTheirNumber(t *testing.T) {
	n := fixture.Master()
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		manifest := "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"
		n.ControlPlane.Addons = append(n.ControlPlane.Addons, config.Addon{Name: name, Manifest: config.Secret(manifest)})
		planned := fixture.Must(steps.Plan(n, host.ExampleFacts(n), steps.Request{})).Steps
		needs := planned[slices.IndexFunc(planned, func(s plan.Step) bool { return s.ID == "addons.removal" })].Needs
		if !slices.Contains(needs, "addons") || !slices.Contains(needs, "addon."+name) || slices.Contains(needs, "access") {
			t.Errorf("with the addons up to %s, it needs %v", name, needs)
		}
	}
}

func TestADiagnosisTakesNoDownloadForTheCauseOfAnother(t *testing.T) {
	n := fixture.Master()
	planned := fixture.Must(steps.Diagnosis(n, host.ExampleFacts(n), nil)).Steps
	i := slices.IndexFunc(planned, func(s plan.Step) bool { return s.ID == "download.kubelet" })
	if slices.Contains(planned[i].Needs, "download.runc") {
		t.Errorf("it needs %v", planned[i].Needs)
	}
}
