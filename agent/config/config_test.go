package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"keelson/agent/config"
	"keelson/agent/input"
	"keelson/test/fixture"
)

func TestAConfigSurvivesBeingWrittenAndRead(t *testing.T) {
	fixture.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		n := fixture.Master()
		n.Files = []config.File{{Path: "/etc/x", Content: config.Secret(rapid.OneOf(
			rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(" \t\n\r#:-'\"a|"))), rapid.SampledFrom([]string{"null", "~", "\xff\x00"}),
		).Draw(t, "content"))}}
		read, err := config.Parse(n.Marshal())
		if err != nil {
			t.Fatal(err)
		}
		if got, want := read.Files[0].Content.Reveal(), n.Files[0].Content.Reveal(); got != want || read.Hash() != n.Hash() {
			t.Fatalf("read back %q, want %q", got, want)
		}
	})
}

func TestSecretsDoNotPrint(t *testing.T) {
	n := fixture.Worker()
	printed := fmt.Sprintf("%v %+v %#v %s %q %x", n, n, n, n.BootstrapToken, n.BootstrapToken, n.BootstrapToken) + string(fixture.Must(json.Marshal(n)))
	if strings.Contains(printed, "planted") || strings.Contains(printed, fmt.Sprintf("%x", "planted")) {
		t.Errorf("the token shows in %s", printed)
	}
}

func TestValidate(t *testing.T) {
	prefixes := func(texts ...string) (ranges []netip.Prefix) {
		for _, text := range texts {
			ranges = append(ranges, netip.MustParsePrefix(text))
		}
		return ranges
	}
	for want, spoil := range map[string]func(*config.Node){
		"role: must be master or worker":                func(n *config.Node) { n.Role = "boss" },
		"controlPlane: is required":                     func(n *config.Node) { n.ControlPlane = nil },
		"controlPlane: is for masters only":             func(n *config.Node) { n.Role, n.Pool, n.BootstrapToken = config.Worker, "a", fixture.Token },
		"controlPlane.count: must be 1, 3 or 5":         func(n *config.Node) { n.ControlPlane.Count = 2 },
		"controlPlane.etcd.diskLUN: must be from 0":     func(n *config.Node) { n.ControlPlane.Etcd.DiskLUN = new(-1) },
		"controlPlane.pools[0].bootstrapToken: must be": func(n *config.Node) { n.ControlPlane.Pools[0].BootstrapToken = "planted" },
		"controlPlane.pools[1].bootstrapToken: starts": func(n *config.Node) {
			n.ControlPlane.Pools = append(n.ControlPlane.Pools, config.Pool{Name: "b", BootstrapToken: fixture.Token})
		},
		"cluster.apiServer: must be an IP address":         func(n *config.Node) { n.Cluster.APIServer = "https://a:443" },
		"controlPlane.names[0]: must be an IP address":     func(n *config.Node) { n.ControlPlane.Names[0] = "10.198.3.260" },
		"versions.kubernetes: must be an exact version":    func(n *config.Node) { n.Versions.Kubernetes = "1.34" },
		"versions.containerd: must be 2.0.0 or newer":      func(n *config.Node) { n.Versions.Containerd = "1.7.1" },
		"network.podCIDRs[0]: 10.0.0.0/8 overlaps":         func(n *config.Node) { n.Network.PodCIDRs = prefixes("10.0.0.0/8") },
		"network.podCIDRs[0]: 10.244.0.1/16 is not":        func(n *config.Node) { n.Network.PodCIDRs = prefixes("10.244.0.1/16") },
		"network.podCIDRs: needs one range":                func(n *config.Node) { n.Network.PodCIDRs = prefixes("10.1.0.0/16", "10.2.0.0/16") },
		"network.dnsServiceIP: 10.0.0.1 must lie":          func(n *config.Node) { n.Network.DNSServiceIP = netip.MustParseAddr("10.0.0.1") },
		"kubelet.flags.max-pods: a flag's key":             func(n *config.Node) { n.Kubelet.Flags = config.Flags{"max-pods": "5"} },
		"kubelet.flags.--v: must be one line":              func(n *config.Node) { n.Kubelet.Flags = config.Flags{"--v": "1\nExecStart=/bin/sh"} },
		"kubelet.labels.kubernetes.io/role: a kubelet may": func(n *config.Node) { n.Kubelet.Labels = map[string]string{"kubernetes.io/role": "a"} },
		"kubelet.taints[0]: must be key":                   func(n *config.Node) { n.Kubelet.Taints = []string{"a=b"} },
		"sysctls.../../etc: must be a name":                func(n *config.Node) { n.Sysctls = map[string]string{"../../etc": "1"} },
		"files[0].path: must be an absolute path":          func(n *config.Node) { n.Files = []config.File{{Path: "/a/../b"}} },
		"mirrors.artifacts[0]: a URL must not hold":        func(n *config.Node) { n.Mirrors.Artifacts = []string{"https://me:planted@mirror.test"} },
		"mirrors.registries...: must be a registry's host": func(n *config.Node) { n.Mirrors.Registries = map[string][]string{"..": nil} },
		"artifacts.runc: has no publisher":                 func(n *config.Node) { n.Artifacts = map[string]string{"runc": "https://mirror.test/runc"} },
		"images.pause: invalid reference":                  func(n *config.Node) { n.Images = map[string]string{"pause": "a b"} },
	} {
		n := fixture.Master()
		spoil(n)
		if got := n.Validate().Lines(); len(got) != 1 || !strings.HasPrefix(got[0], want) || strings.Contains(got[0], "planted") {
			t.Errorf("got %q, want one problem that starts %q", got, want)
		}
	}
}

func TestParseListsFaultsOfSyntaxAndOfMeaningTogether(t *testing.T) {
	text := strings.NewReplacer("pool:", "pol:", "10.0.0.10", "10.0.0.300", "kubenet", "flannel").Replace(string(fixture.Worker().Marshal()))
	_, err := config.Parse([]byte(text))
	problems, _ := errors.AsType[input.Problems](err)
	var paths []string
	for _, p := range problems {
		paths = append(paths, p.Path)
	}
	if diff := cmp.Diff([]string{"pol", "network.dnsServiceIP", "network.plugin", "pool"}, paths); diff != "" {
		t.Error(diff, err)
	}
}

func TestParseRefusesWhatIsNotOneConfig(t *testing.T) {
	good := string(fixture.Worker().Marshal())
	if _, err := config.Parse([]byte("---\n" + strings.ReplaceAll(good, "\n", "\r\n") + "---\n")); err != nil {
		t.Errorf("separators and CRLF: %v", err)
	}
	for want, text := range map[string]string{
		"this is an API model":          `{"apiVersion": "vlabs"}`,
		"is empty":                      "# nothing\n",
		"more than one":                 good + "---\n" + good,
		"reads only keelson/v1":         "apiVersion: keelson/v9\nnew: field\n",
		"expected keys with values":     "- a\n",
		"line 2 is indented with a tab": "a:\n\tb: c\n",
		"line 1 is a Markdown fence":    "```yaml\n" + good,
		"exceeded max depth of 1000":    strings.Repeat("[", 20000),
	} {
		if n, err := config.Parse([]byte(text)); n != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAConfigOfTheFirstReleaseIsReadWhole(t *testing.T) {
	stored := fixture.Must(os.ReadFile("testdata/v1-master.yaml"))
	n, err := config.Parse(stored)
	if err != nil {
		t.Fatal(err)
	}
	var before, after any
	if err := errors.Join(yaml.Unmarshal(stored, &before), yaml.Unmarshal(n.Marshal(), &after)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(before, after); diff != "" {
		t.Error(diff)
	}
}
