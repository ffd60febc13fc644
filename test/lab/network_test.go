//go:build linux

package lab_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
	"keelson/test/lab/supply"
	"keelson/test/lab/web"
)

// serveName makes a host answer with its name on port 80, and with the
// caller's address at /cgi-bin/caller.
func serveName(t *testing.T, h *lab.Host) {
	t.Helper()
	must(t, h.WriteFile(t.Context(), "/www/cgi-bin/caller", []byte("#!/bin/sh\necho\necho $REMOTE_ADDR\n"), 0o755))
	sh(t, h, `hostname >/www/index.html; touch /www/healthy
		systemd-run --quiet --service-type=forking busybox httpd -p 0.0.0.0:80 -h /www`)
}

// fetch prints a page, or else curl's exit code.
func fetch(url string) string {
	return "curl --silent --fail --connect-timeout 0.5 " + url + " || echo failed $?"
}

const (
	unresolved = "failed 6"
	refused    = "failed 7"
	notFound   = "failed 22"
	dropped    = "failed 28"
)

func expectOutside(t *testing.T, l *lab.Lab, script, want string) {
	t.Helper()
	cmd, err := l.Operator(t.Context(), "sh", "-c", script)
	must(t, err)
	result, err := lab.Capture(cmd)
	must(t, err)
	if got := strings.TrimSpace(result.Stdout); got != want {
		t.Errorf("%s outside the VNET printed %q, want %q\n%s", script, got, want, result.Stderr)
	}
}

func TestNetwork(t *testing.T) {
	l := labtest.StartWith(t, "")
	everyone := layout.Endpoint{Addresses: netip.MustParsePrefix("0.0.0.0/0")}
	from := func(prefix string) layout.Endpoint { return layout.Endpoint{Addresses: netip.MustParsePrefix(prefix)} }
	a := addHost(t, l, "10.240.0.4", layout.Machine{Name: "a", Bare: true})
	b := addHost(t, l, "10.248.0.5", layout.Machine{Name: "b", Bare: true, Isolated: true})
	guarded := addHost(t, l, "10.240.0.6", layout.Machine{Name: "guarded", Bare: true, SecurityGroups: []layout.SecurityGroup{{
		Inbound: []layout.Rule{
			{Allow: true, Protocol: layout.TCP, Source: from("10.248.0.0/16"), Destination: layout.Endpoint{Ports: layout.Ports{First: 79, Last: 81}}},
			{Allow: true, Source: from(a.Outbound.String() + "/32")},
			{Source: everyone},
		},
		Outbound: []layout.Rule{{Destination: from("10.240.0.4/32")}},
	}}})
	for _, h := range []*lab.Host{a, b, guarded} {
		serveName(t, h)
	}
	public, port80 := netip.MustParseAddr("198.18.1.9"), func(h *lab.Host) netip.AddrPort { return netip.AddrPortFrom(h.Address, 80) }
	must(t, l.Configure(t.Context(), layout.Network{
		Names: map[string]netip.Addr{"cluster.example": public},
		Balancers: []layout.Balancer{
			{Protocol: layout.TCP, Frontend: netip.AddrPortFrom(public, 80), Backends: []netip.AddrPort{port80(a)}},
			{Protocol: layout.TCP, Frontend: netip.AddrPortFrom(public, 81), Backends: []netip.AddrPort{port80(guarded)}},
			{Protocol: layout.TCP, Frontend: netip.MustParseAddrPort("10.240.0.98:80"), Backends: []netip.AddrPort{port80(a)}},
			{
				Protocol: layout.TCP, Frontend: netip.MustParseAddrPort("10.240.0.99:80"), Backends: []netip.AddrPort{port80(b), port80(guarded)},
				Probe: &layout.Probe{Scheme: "http", Port: 80, Path: "/healthy", Interval: time.Second, Threshold: 1},
			},
		},
	}))

	t.Run("hosts reach each other by name, across subnets", func(t *testing.T) {
		expect(t, a, fetch("b/cgi-bin/caller"), a.Address.String())
		expect(t, a, fetch("nowhere.example"), unresolved)
	})
	t.Run("the operator is outside", func(t *testing.T) {
		expectOutside(t, l, fetch("cluster.example/cgi-bin/caller"), layout.Operator.String())
		expectOutside(t, l, fetch(a.Address.String()), refused)
		expectOutside(t, l, fetch("a"), unresolved)
		expectOutside(t, l, "tail -n +3 /proc/net/dev | grep -Eo '^ *(eth|en|wl)[^:]*'", "")
	})
	t.Run("a host comes to a public address from its outbound one", func(t *testing.T) {
		expect(t, a, fetch("cluster.example/cgi-bin/caller"), a.Outbound.String())
		expect(t, b, fetch("cluster.example"), dropped)
	})
	t.Run("security rules filter new connections", func(t *testing.T) {
		expect(t, b, fetch("guarded"), "guarded")
		expect(t, b, fetch("guarded:82"), dropped)
		expect(t, a, fetch("guarded"), dropped)
		expect(t, a, fetch("cluster.example:81"), "guarded")
		expectOutside(t, l, fetch("cluster.example:81"), dropped)
		expect(t, guarded, fetch("a"), dropped)
		expect(t, guarded, fetch("b"), "b")
	})
	t.Run("an internal balancer fails a backend that lands on itself", func(t *testing.T) {
		expect(t, b, fetch("10.240.0.98/cgi-bin/caller"), b.Address.String())
		expect(t, a, fetch("10.240.0.98"), dropped)
	})
	t.Run("a balancer shares among the backends that pass its probe", func(t *testing.T) {
		caller := addHost(t, l, "10.248.0.7", layout.Machine{Name: "caller", Bare: true})
		await := func(want string) {
			t.Helper()
			sh(t, caller, fmt.Sprintf(`timeout 20 sh -c 'until [ "$(for i in $(seq 20); do %s; done | sort -u | xargs)" = "%s" ]; do :; done'`, fetch("10.240.0.99"), want))
		}
		await("b guarded")
		sh(t, b, "rm /www/healthy")
		await("guarded")
	})
}

func TestPublishers(t *testing.T) {
	l, ctx := labtest.StartWith(t, ""), t.Context()
	h := addHost(t, l, "10.240.0.4", layout.Machine{Name: "bare", Bare: true})
	arch, github := runtime.GOARCH, func(repository, version string) string {
		return "https://github.com/" + repository + "/releases/download/v" + version + "/"
	}
	kubelet := "https://dl.k8s.io/release/v" + supply.DefaultKubernetes + "/bin/linux/" + arch + "/kubelet"
	etcd := "etcd-v" + supply.Etcd + "-linux-" + arch
	containerd := "containerd-" + supply.Containerd + "-linux-" + arch + ".tar.gz"
	cni := "cni-plugins-linux-" + arch + "-v" + supply.CNI + ".tgz"

	t.Run("serve working programs of the versions that they claim", func(t *testing.T) {
		get := func(base, file, sums string) string {
			return fmt.Sprintf("curl -sSfO %[1]s%[2]s; curl -sSf %[1]s%[3]s | sha256sum --check --quiet; ", base, file, sums)
		}
		for script, want := range map[string]string{
			"curl -sSfO " + kubelet + `; echo "$(curl -sSf ` + kubelet + `.sha256)  kubelet" | sha256sum --check; chmod +x kubelet; ./kubelet --version`:                          supply.DefaultKubernetes,
			get(github("opencontainers/runc", supply.Runc), "runc."+arch, "runc.sha256sum") + "install runc.* /usr/bin/runc; runc --version; runc features":                       supply.Runc,
			get(github("etcd-io/etcd", supply.Etcd), etcd+".tar.gz", "SHA256SUMS") + "tar xf etcd*gz; cd " + etcd + "; ./etcdctl version; ./etcdutl version; ./etcd --version":    "etcd Version: " + supply.Etcd,
			get(github("containerd/containerd", supply.Containerd), containerd, containerd+".sha256sum") + "tar xf containerd*gz -C /usr/local; containerd --version":             supply.Containerd,
			get(github("containernetworking/plugins", supply.CNI), cni, cni+".sha256") + "tar xf cni*gz ./bridge ./host-local ./loopback ./portmap; CNI_COMMAND=VERSION ./bridge": "supportedVersions",
		} {
			if got := sh(t, h, "cd /tmp; "+script); !strings.Contains(got, want) {
				t.Errorf("%s printed %q, want %q in it", script, got, want)
			}
		}
	})

	t.Run("serve images that run", func(t *testing.T) {
		sh(t, h, "systemd-run --quiet --service-type=notify containerd")
		for image, test := range map[string]struct{ command, want string }{
			"registry.k8s.io/kube-proxy:v" + supply.DefaultKubernetes:     {"iptables -m comment --help", "comment match options"},
			"registry.k8s.io/kube-scheduler:v" + supply.DefaultKubernetes: {"kube-scheduler --version", supply.DefaultKubernetes},
			"registry.k8s.io/coredns/coredns:v" + supply.CoreDNS:          {"/coredns -version", supply.CoreDNS},
			lab.Busybox: {"wget --help", "BusyBox"},
		} {
			script := fmt.Sprintf("ctr images pull %[1]s >/dev/null; ctr run --rm %[1]s test %[2]s 2>&1", image, test.command)
			if got := sh(t, h, script); !strings.Contains(got, test.want) {
				t.Errorf("%s printed %q, want %q in it", script, got, test.want)
			}
		}
	})

	t.Run("misbehave when told to, and keep a log", func(t *testing.T) {
		sums := kubelet + ".sha256"
		mirrored, digest := lab.Mirror+"/"+strings.TrimPrefix(sums, "https://"), sh(t, h, fetch(sums))
		must(t, l.SetFault(ctx, sums, web.NotFound))
		expect(t, h, fetch(sums), notFound)
		must(t, l.SetFault(ctx, "https://dl.k8s.io/", web.Off))
		expect(t, h, fetch(sums), refused)
		expect(t, h, fetch(mirrored), digest)
		expectOutside(t, l, fetch(mirrored), digest)

		requests, err := l.Requests(ctx)
		must(t, err)
		if want := (web.Request{Client: h.Outbound, Method: "GET", URL: sums, Status: 404}); !slices.Contains(requests, want) {
			t.Errorf("the log lacks %+v", want)
		}
	})
}
