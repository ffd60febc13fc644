//go:build linux

package templates

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	agenthost "keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
)

// TestWindowsPlans takes a hybrid cluster's Windows config from what ARM makes of its template.
func TestWindowsPlans(t *testing.T) {
	hybrid := func(name string, changes ...change) *cluster {
		return modelFrom("hybrid-custom-vnet", name, changes...)
	}
	const windows = "properties.windowsProfile."
	clusters := []*cluster{
		hybrid("azure-cni"),
		hybrid("kubenet", with(kc+"networkPlugin", "kubenet")),
		hybrid("stack-hub", stackHub),
		hybrid("options", with(kc+"networkPlugin", "kubenet", kc+"useManagedIdentity", true, "properties.servicePrincipalProfile", nil,
			windows+"windowsSku", "2025-datacenter-core", windows+"sshEnabled", false, windows+"enableCSIProxy", false, windows+"windowsSecureTLSEnabled", true,
			"properties.featureFlags.enableWinDSR", true, kc+"allowPodIMDS", true, kc+"httpProxyConfig.httpProxy", "http://proxy.example:3128",
			kc+"mirrors.registries", object{"registry.example:5000": []string{"https://mirror.example"}},
			kc+"addons", []object{{"name": "cloud-node-manager", "containers": []object{{"name": "cloud-node-manager-windows", "image": "registry.example:5000/manager:windows"}}}},
			kc+"containerRuntimeConfig.dataDir", "/mnt/containerd", kc+"kubeletConfig.--enforce-node-allocatable", "pods")),
	}
	deploy(t, clusters...)
	holds(t, "the warnings", clusters[3].output, "dataDir: is for Linux nodes")
	sources := keelson(t, "sources", "-m", clusters[0].path("apimodel.json")).output
	holds(t, "the sources", sources, "/bin/windows/amd64/kube-proxy.exe", "azure-vnet-cni-windows-amd64", "/csi-proxy:v", "-windows-hp")
	agent := filepath.Join(t.TempDir(), "agent")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", agent, "keelson/cmd/agent").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, c := range clusters {
		t.Run(c.name, func(t *testing.T) {
			n := c.config(t, "winpool")
			files := goldenPlan(t, n, "testdata/windows-"+c.name+".txt")
			rehearse(t, agent, n, files)
		})
	}
}

// goldenPlan compares a plan with a file, and returns its files that hold no secret.
func goldenPlan(t *testing.T, n *config.Node, golden string) map[string]string {
	var text strings.Builder
	facts := agenthost.ExampleFacts(n)
	for _, step := range fixture.Must(steps.Plan(n, facts, steps.Request{})).Steps {
		fmt.Fprintln(&text, step.ID, step.Needs)
		for _, r := range step.Resources {
			line := r.Spec().Name
			switch r := r.(type) {
			case resource.File:
				if r.Secret() {
					line += " (private)"
				}
			case resource.Artifact:
				line += fmt.Sprint(" from ", r.Source.URL, " to ", r.Spec().Makes)
			}
			fmt.Fprintln(&text, "   ", line)
		}
	}
	_, files, err := steps.Preview(n)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if filepath.Ext(file) != ".crt" { // new in each run of the tests
			fmt.Fprintf(&text, "\n==> %s\n%s", file, files[file])
		}
	}
	node := manifests.Node{Node: n, Addresses: facts.Addresses}
	if node.Routed() {
		fmt.Fprintf(&text, "\n==> %s, for 10.244.3.0/24\n%s", manifests.KubenetFile, node.WinBridge(netip.MustParsePrefix("10.244.3.0/24")))
	} else {
		fmt.Fprintf(&text, "\n==> %s, for 10.198.0.0/22\n%s", manifests.AzureCNIFile, node.WindowsAzureCNI(netip.MustParsePrefix("10.198.0.0/22")))
	}
	fixture.Golden(t, golden, text.String())
	return files
}

// rehearse has the Linux agent print a Windows plan, and write its files beneath a folder.
func rehearse(t *testing.T, agent string, n *config.Node, files map[string]string) {
	file, root := filepath.Join(t.TempDir(), "node.yaml"), t.TempDir()
	write(t, file, string(n.Marshal()))
	facts := agenthost.ExampleFacts(n)
	provision := func(flags ...string) string {
		args := []string{"provision", "--config", file, "--node-name", facts.Name, "--node-ip", facts.Addresses[0].String()}
		out, err := exec.CommandContext(t.Context(), agent, append(args, flags...)...).CombinedOutput()
		if err != nil || strings.Contains(string(out), n.BootstrapToken.Reveal()) {
			t.Fatalf("%v: %v\n%s", flags, err, out)
		}
		return string(out)
	}
	holds(t, "the dry run", provision("--dry-run"), "Windows feature Containers", "service kubelet", "HNS network ext", `C:\\k\\kubelet.exe`)
	provision("--root", root)
	for name, want := range files {
		got, _ := os.ReadFile(filepath.Join(root, name))
		same(t, name, string(got), want)
	}
	var again plan.Result
	if err := json.Unmarshal([]byte(provision("--root", root, "--output", "json")), &again); err != nil || again.Changed != 0 {
		t.Errorf("a second run changed %d (%v)", again.Changed, err)
	}
}
