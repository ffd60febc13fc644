package steps_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	proxyv1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
)

func windowsWorker() *config.Node {
	n := fixture.Worker()
	n.OS = config.Windows
	return n
}

func TestWindowsConfigsAreUpstreams(t *testing.T) {
	n := windowsWorker()
	n.Windows.DSR = true
	_, files, err := steps.Preview(n)
	if err != nil {
		t.Fatal(err)
	}
	var k kubeletv1.KubeletConfiguration
	if err := yaml.UnmarshalStrict([]byte(files[manifests.KubeletConfigFile]), &k); err != nil || *k.Authentication.Anonymous.Enabled || !k.RotateCertificates || !k.ServerTLSBootstrap {
		t.Errorf("%v: %+v", err, k)
	}
	// A missing list defaults to "pods", which the kubelet refuses without cgroups.
	if *k.CgroupsPerQOS || k.EnforceNodeAllocatable == nil || len(k.EnforceNodeAllocatable) > 0 {
		t.Errorf("cgroupsPerQOS is %v, and enforceNodeAllocatable %#v", *k.CgroupsPerQOS, k.EnforceNodeAllocatable)
	}
	var p proxyv1.KubeProxyConfiguration
	if err := yaml.UnmarshalStrict([]byte(files[manifests.KubeProxyConfigFile]), &p); err != nil || p.Mode != "kernelspace" || p.Winkernel.NetworkName != "kubenet" || !p.Winkernel.EnableDSR {
		t.Errorf("%v: %+v", err, p)
	}
}

func TestThePauseImageMatchesTheWindowsBuild(t *testing.T) {
	for _, c := range []struct {
		release, pause string
		build          int
		want           string
	}{
		{"", "3.10.1", 0, "3.10.1"},
		{config.Server2025, "3.10.1", 0, "3.10.2"},
		{config.Server2025, "3.11", 0, "3.11"},
		{config.Server2022, "3.10.1", manifests.Build2025, "3.10.2"}, // the host knows best
		{config.Server2025, "3.10.1", manifests.Build2022, "3.10.1"},
	} {
		n := windowsWorker()
		n.Windows.Release, n.Versions.Pause = c.release, c.pause
		facts := host.ExampleFacts(n)
		facts.OS.Build = c.build
		want, named := "registry.k8s.io/pause:"+c.want, 0
		for _, step := range fixture.Must(steps.Plan(n, facts, steps.Request{})).Steps {
			for _, r := range step.Resources {
				image, _ := r.(resource.Image)
				if file, _ := r.(resource.File); image.Reference == want || strings.Contains(string(file.Content), "sandbox = '"+want+"'") {
					named++
				}
			}
		}
		if named != 2 {
			t.Errorf("%+v: %s is not both pulled and in containerd's config", c, want)
		}
	}
}

// before returns the steps that end before one starts.
func before(p *plan.Plan, id string) (ids []string) {
	for _, need := range p.Steps[slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.ID == id })].Needs {
		ids = slices.Concat(ids, before(p, need), []string{need})
	}
	return ids
}

func TestWindowsDoesAllThatItCanBeforeItsReboot(t *testing.T) {
	for plugin, network := range map[string]string{config.Kubenet: "pod-network.kept", config.AzureCNI: "pod-network"} {
		n := windowsWorker()
		n.Network.Plugin, n.Azure = plugin, &config.Azure{ManagedIdentity: &config.ManagedIdentity{}}
		n.Windows.SSHKeys = []string{"ssh-ed25519 AAAA"}
		p := fixture.Must(steps.Plan(n, host.ExampleFacts(n), steps.Request{}))
		early := before(p, "host.reboot")
		if !slices.Contains(before(p, "host.network"), "host.reboot") {
			t.Errorf("%s: the network may come before the reboot", plugin)
		}
		for _, step := range p.Steps {
			if wanted := strings.HasPrefix(step.ID, "download.") || strings.HasSuffix(step.ID, ".setup") ||
				slices.Contains([]string{"api", "agent", "trust", "cloud.config", "host.programs", "host.firewall"}, step.ID); wanted && !slices.Contains(early, step.ID) {
				t.Errorf("%s: %s may come after the reboot", plugin, step.ID)
			}
			for _, r := range step.Resources {
				if s, ok := r.(resource.WindowsService); ok {
					if ready := before(p, step.ID); s.AtBoot || !slices.Contains(ready, "host.network") || s.Name != "containerd" && !slices.Contains(ready, network) {
						t.Errorf("%s: %s may start before the network", plugin, s.Name)
					}
				}
			}
		}
	}
}

func TestWindowsFlagsAndFilesMustAgree(t *testing.T) {
	const flag, field = "--volume-plugin-dir", "kubelet.flags.--volume-plugin-dir: kubelet --volume-plugin-dir names "
	named := func(value string, provided ...string) func(*config.Node) {
		return func(n *config.Node) { n.Kubelet.Flags, n.HostPaths = config.Flags{flag: value}, provided }
	}
	for want, change := range map[string]func(*config.Node){
		"": named(`c:\plugins\volumes`, "/plugins"),
		field + "/k/plugins, which nothing produces":           named(`C:\k\plugins`),
		field + "D:/plugins, which is not on the system drive": named(`D:\plugins`),
		field + "plugins, which is not an absolute path":       named(`plugins`),
		"kubelet.flags.--windows-service: cannot be set":       func(n *config.Node) { n.Kubelet.Flags = config.Flags{"--windows-service": "true"} },
		"files[0].path: /k/kubelet.exe is taken":               func(n *config.Node) { n.Files = []config.File{{Path: "/k/kubelet.exe"}} },
		"sysctls: is for Linux":                                func(n *config.Node) { n.Sysctls = map[string]string{"vm.swappiness": "1"} },
		"windows.release: must be 2022 or 2025":                func(n *config.Node) { n.Windows.Release = "2019" },
		"windows.sshKeys[0]: must be one line":                 func(n *config.Node) { n.Windows.SSHKeys = []string{"a\nb"} },
		"windows.nodePorts: must be a range of ports":          func(n *config.Node) { n.Windows.NodePorts = "32767-30000" },
		"windows: needs os: windows":                           func(n *config.Node) { n.OS, n.Windows.DSR = config.Linux, true },
		"network.podCIDRs: must start with an IPv4 range": func(n *config.Node) {
			slices.Reverse(dualStack(n).Network.PodCIDRs)
			slices.Reverse(n.Network.ServiceCIDRs)
			n.Network.DNSServiceIP = netip.MustParseAddr("fd00::a")
		},
	} {
		n := windowsWorker()
		change(n)
		if problems, missing := steps.Check(n); !strings.HasPrefix(problems.Error(), want) || len(problems) != min(len(want), 1) || missing != nil {
			t.Errorf("got %v and %v\nwant only %s", problems, missing, want)
		}
	}
}

func TestTheFirewallOpensThePortsThatAreSet(t *testing.T) {
	for _, c := range []struct {
		kubelet         config.Flags
		nodePorts, want string
	}{
		{nil, "", "10250 10256 30000-32767 30000-32767"},
		{nil, " ", "10250 10256 30000-32767 30000-32767"}, // a rule without ports would open them all
		{nil, "20000-22767", "10250 10256 20000-22767 20000-22767"},
		{nil, "20000+99", "10250 10256 20000-20099 20000-20099"},
		{config.Flags{"--port": "11250"}, "", "11250 10256 30000-32767 30000-32767"},
	} {
		n := windowsWorker()
		n.Kubelet.Flags, n.Windows.NodePorts = c.kubelet, c.nodePorts
		var open []string
		for _, step := range fixture.Must(steps.Plan(n, host.ExampleFacts(n), steps.Request{})).Steps {
			for _, r := range step.Resources {
				if rule, is := r.(resource.FirewallRule); is && !rule.Absent && rule.RemoteAddresses == "" {
					open = append(open, rule.LocalPorts)
				}
			}
		}
		if got := strings.Join(open, " "); got != c.want {
			t.Errorf("%+v: it opens %s", c, got)
		}
	}
}

// Without the agent's config, sshd would take the administrator's password.
func TestResetSwitchesOpenSSHOffBeforeItsConfigGoes(t *testing.T) {
	n := windowsWorker()
	n.Windows.SSHKeys = []string{"ssh-ed25519 AAAA"}
	var undone []string
	for _, step := range steps.Reset(n, host.ExampleFacts(n), false).Steps {
		for _, r := range step.Resources {
			undone = append(undone, r.Spec().Name)
		}
	}
	service, file := resource.BuiltinService{Name: "sshd"}.Spec().Name, resource.File{Path: manifests.SSHConfigFile}.Spec().Name
	if off := slices.Index(undone, service); off < 0 || off > slices.Index(undone, file) {
		t.Errorf("it undoes %q", undone)
	}
}

func TestWindowsFindsItsPodRangeAgainWithoutTheAPI(t *testing.T) {
	n := windowsWorker()
	pods := netip.MustParsePrefix("10.244.3.0/24")
	text := manifests.Node{Node: n, Addresses: host.ExampleFacts(n).Addresses}.WinBridge(pods)
	if got, damaged := manifests.WinBridgeRange(text), manifests.WinBridgeRange(text[:len(text)/2]); got != pods || damaged.IsValid() {
		t.Errorf("got %s, and %s from half the file", got, damaged)
	}
}

func TestServer2019IsRefused(t *testing.T) {
	n := windowsWorker()
	facts := host.ExampleFacts(n)
	facts.OS.Build = 17763
	if !slices.ContainsFunc(fixture.Must(steps.Plan(n, facts, steps.Request{})).Guards, func(guard func(*host.Host) error) bool {
		err := guard(&host.Host{Root: t.TempDir()})
		return err != nil && failure.Of(err).Kind == failure.WindowsTooOld
	}) {
		t.Error("no guard refuses it")
	}
}
