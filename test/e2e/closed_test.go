//go:build linux

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/agent/outbound"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

// proxyWord is in the proxy's password however that is escaped.
const proxyWord = "Pl4ntedProxyWord"

// closedIssuer makes the API server a pod that calls out.
const closedIssuer = "https://login.microsoftonline.com/closed-network"

// temporaryDisk gives a host a filesystem at /mnt that comes from fstab, as Azure's does.
const temporaryDisk = `mkdir -p /mnt /var/lib/containerd/temporary-disk
echo '/var/lib/containerd/temporary-disk /mnt none bind,nofail 0 0' >>/etc/fstab
systemctl daemon-reload; mount /mnt`

func TestAClusterComesUpBehindAProxyWithItsHostOptions(t *testing.T) {
	l, ctx := labtest.Start(t), t.Context()
	authority := fixture.Must(web.NewAuthority("proxy"))
	proxy := (&url.URL{Scheme: "http", Host: "proxy.lab.test:3128", User: url.UserPassword(`corp\ops`, proxyWord+` $HOME "%41' #;@`)}).String()
	must(t, l.ServeProxy(ctx, web.Proxy{URL: proxy, Authority: &authority}))
	const k = kubernetesConfig
	sets := setEach("",
		k+"httpProxyConfig.httpProxy="+proxy, k+"httpProxyConfig.trustedCa="+base64.StdEncoding.EncodeToString(authority.PEM()),
		k+"containerRuntimeConfig.dataDir=/mnt/containerd", k+"kubeReservedCgroup=kubereserved",
		k+"apiServerConfig.--oidc-issuer-url="+closedIssuer, k+"apiServerConfig.--oidc-client-id=kubectl",
		"linuxProfile.eth0MTU=1400", "linuxProfile.customSearchDomain.name=corp.local",
		"linuxProfile.enableUnattendedUpgrades=false", "linuxProfile.runUnattendedUpgradesOnBootstrap=true",
	)
	dir := labtest.Generate(t, "examples/minimal.json", sets...)
	must(t, l.Deploy(ctx, dir, lab.Bare("master", "workers")))
	master, worker := nodeOf(t, l, "master"), nodeOf(t, l, "workers")
	both := []node{master, worker}
	t.Cleanup(func() { showLogsOnFailure(t, both...) })
	for _, n := range both {
		n.sh(temporaryDisk)
	}
	master.offerUpdates("")
	worker.offerUpdates("touch /var/run/reboot-required")
	resolver := worker.sh("cat /etc/resolv.conf")

	// The worker's update needs a reboot, so it fetches its images and joins in the run at boot.
	firstBoot := worker.bootID()
	results := together(both, func(n node) lab.Result {
		r := n.boundedExtension()
		if n == worker && n.sh("ls /etc/systemd/system/kubelet.service 2>/dev/null || true") != "" {
			t.Error("the worker has a kubelet before its reboot")
		}
		return r
	})
	wantSuccess(t, results...)
	if said := results[1].Stdout + results[1].Stderr; !strings.Contains(said, "reboot-pending") {
		t.Errorf("the worker's extension does not tell of the reboot:\n%s", said)
	}
	worker.awaitReboot(firstBoot)
	must(t, l.WaitReady(ctx, master.Host, worker.Host))
	must(t, l.Check(ctx))

	for _, n := range both {
		n.adoptKeptConfig()
		wantHostOptions(n)
		// apt has the proxy, its password and its authority.
		n.sh("/usr/lib/apt/apt-helper download-file https://dl.k8s.io/release/v" + n.config().Versions.Kubernetes + "/bin/linux/amd64/kubelet.sha256 /tmp/by-apt")
		if changed := n.wantRestarts(); len(changed) > 0 {
			t.Errorf("%s: a second run changed %q", n.Name, changed)
		}
	}
	if !slices.ContainsFunc(fixture.Must(l.Requests(ctx)), func(r web.Request) bool { return strings.HasPrefix(r.URL, closedIssuer) }) {
		t.Error("the API server has not reached its issuer")
	}
	wantOnlyListedTargets(t, l, dir)

	// A new exemption restarts the readers, and no others.
	master.edit(func(c *config.Node) { c.Proxy.NoProxy = []string{".corp.local"} })
	master.wantRestarts("containerd", "kube-apiserver", "kubelet")
	wantNoPassword(t, l, both, results)
	wantAllUndone(t, l, worker, resolver)
}

func wantHostOptions(n node) {
	n.t.Helper()
	n.wantOutputs(map[string]string{
		"cat /sys/class/net/eth0/mtu /sys/class/net/veth*/mtu 2>/dev/null | sort -u": "1400",
		"ls -d /mnt/containerd/*.snapshotter.v1.overlayfs | wc -l":                   "1",
		"ls /var/lib/containerd": "temporary-disk",
		"systemctl show --value --property=Slice kubelet containerd | sort -u | xargs":    "kubereserved.slice",
		"grep ^search /etc/resolv.conf | tail -n 1 | grep -o 'corp.local$'":               "corp.local",
		"apt-config dump --format %v APT::Periodic::Unattended-Upgrade":                   "0",
		"dpkg-query --show --showformat '${Package}=${Version} ' lab-kernel walinuxagent": "lab-kernel=2 walinuxagent=1",
	})
}

// wantOutputs checks what each script prints.
func (n node) wantOutputs(scripts map[string]string) {
	n.t.Helper()
	for script, want := range scripts {
		if got := n.sh(script); got != want {
			n.t.Errorf("%s: %s gives %q, want %q", n.Name, script, got, want)
		}
	}
}

// wantOnlyListedTargets holds what the proxy saw against what keelson sources told the firewall's owner.
func wantOnlyListedTargets(t *testing.T, l *lab.Lab, dir string) {
	var list struct{ Hosts []struct{ Address string } }
	command := exec.Command(labtest.Program(t, "keelson"), "sources", "-m", dir+"/apimodel.json", "--agent-url", lab.AgentURL, "-o", "json")
	must(t, json.Unmarshal(fixture.Must(command.Output()), &list))
	seen := map[string]int{}
	for _, r := range fixture.Must(l.ProxyRequests(t.Context())) {
		if r.Status != http.StatusOK {
			t.Errorf("the proxy refused %+v", r)
		} else if r.Method == http.MethodConnect && r.Target != "registry.lab.test:443" { // which has the lab's own workload
			seen[r.Target]++
		}
	}
	t.Log("through the proxy:", seen)
	for target := range seen {
		listed := slices.ContainsFunc(list.Hosts, func(h struct{ Address string }) bool { return fixture.Must(path.Match(h.Address, target)) })
		if _, err := netip.ParseAddrPort(target); err == nil || !listed {
			t.Errorf("%s went to the proxy, and keelson sources does not list it", target)
		}
	}
	for _, target := range []string{"agents.lab.test:443", "dl.k8s.io:443", "registry.k8s.io:443"} {
		if seen[target] == 0 {
			t.Errorf("nothing went to %s through the proxy", target)
		}
	}
}

func wantNoPassword(t *testing.T, l *lab.Lab, nodes []node, extensions []lab.Result) {
	pods := fixture.Must(fixture.Must(l.Client(t.Context())).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{}))
	texts := map[string]string{"a pod": string(fixture.Must(json.Marshal(pods))), "an extension's output": fmt.Sprint(extensions)}
	for _, n := range nodes {
		// The pattern does not match itself in the list of processes.
		pattern := "'[" + proxyWord[:1] + "]" + proxyWord[1:] + "'"
		const places = "/etc /run /var/log /var/lib/keelson /var/lib/kubelet /usr/local/share /home /tmp"
		holders := n.sh("grep -rlsa -D skip " + pattern + " " + places + " || true")
		private := []string{"/etc/keelson/node.yaml", outbound.EnvironmentFile, manifests.AptProxyFile, lab.ConfigPath}
		for file := range strings.FieldsSeq(holders) {
			if !slices.Contains(private, file) || n.sh("stat -c %a "+file) != "600" {
				t.Errorf("%s: the password is in %s", n.Name, file)
			}
		}
		if !strings.Contains(holders, outbound.EnvironmentFile) {
			t.Errorf("%s: the search does not even find %s", n.Name, outbound.EnvironmentFile)
		}
		texts[n.Name+"'s processes, units or journal"] = n.sh("ps -eww -o args; systemctl show containerd kubelet; journalctl --no-pager --all")
	}
	undo := nodes[0].edit(func(c *config.Node) { c.Proxy.HTTP = "http://other:" + proxyWord + "2@proxy.lab.test:3128" })
	texts["a dry run's diff"] = nodes[0].sh("agent provision --dry-run --config " + lab.ConfigPath)
	undo()
	for place, text := range texts {
		if strings.Contains(text, proxyWord) {
			t.Errorf("the password is in %s", place)
		}
	}
}

func wantAllUndone(t *testing.T, l *lab.Lab, worker node, resolver string) {
	// The images come again, into the default folder, while there is still a way out.
	worker.edit(func(c *config.Node) { c.System = config.System{} })
	worker.mustProvision()
	must(t, l.Check(t.Context()))
	worker.edit(func(c *config.Node) { c.Proxy, c.TrustedCAs = nil, "" })
	worker.wantRestarts("containerd", "kubelet")
	worker.wantOutputs(map[string]string{
		"cat /sys/class/net/eth0/mtu":                  "1500",
		"cat /etc/resolv.conf":                         resolver,
		"pgrep -cx kube-proxy":                         "1",
		"grep -c /mnt/containerd /proc/mounts || true": "0",
		"systemctl show --value --property=Slice kubelet containerd | sort -u | xargs":      "system.slice",
		"grep -aic 'proxy=' /proc/$(pgrep -x containerd)/environ || true":                   "0",
		"grep -c Keelson /etc/ssl/certs/ca-certificates.crt || true":                        "0",
		"find /etc/keelson/outbound /etc/apt /etc/ssl -ipath '*keelson*' ! -type d | xargs": "",
	})
	if changed := worker.wantRestarts(); len(changed) > 0 {
		t.Errorf("a second run changed %q", changed)
	}
}
