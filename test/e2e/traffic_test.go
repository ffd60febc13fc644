//go:build linux

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/layout"
)

const (
	// whoScript serves, on the port $1, the address that a caller seems to have. The pod's name, $0, marks its process.
	whoScript = `mkdir -p /tmp/$0/cgi-bin && cd /tmp/$0 && printf '#!/bin/sh\necho\necho $REMOTE_ADDR\n' >cgi-bin/who && chmod +x cgi-bin/who && exec httpd -f -p 0.0.0.0:$1 -h /tmp/$0`

	podPort, mappedPort, nodesPort = 8080, 8088, 8089
)

// traffic is a few pods that call each other: server and near on a worker, and far and
// onHost, which has its node's network, on the master.
type traffic struct {
	t                         *testing.T
	api                       *kubernetes.Clientset
	server, near, far, onHost caller
	// service leads to server, and detour to the metadata service's stand-in.
	service, detour netip.Addr
}

// A caller is a pod.
type caller struct {
	name string
	on   node
}

func startTraffic(t *testing.T, l *lab.Lab) *traffic {
	master, worker := nodeOf(t, l, "master"), nodeOf(t, l, "workers")
	c := &traffic{
		t: t, api: fixture.Must(l.Client(t.Context())),
		server: caller{"server", worker}, near: caller{"near", worker}, far: caller{"far", master}, onHost: caller{"on-host", master},
	}
	for _, pod := range []caller{c.server, c.near, c.far, c.onHost} {
		container, port := corev1.Container{Name: "who", Image: lab.Busybox}, podPort
		switch pod.name {
		case c.server.name:
			container.Ports = []corev1.ContainerPort{{ContainerPort: podPort, HostPort: mappedPort}}
		case c.onHost.name:
			port = nodesPort
		}
		container.Command = []string{"sh", "-c", whoScript, pod.name, fmt.Sprint(port)}
		eventually(t, func() error { // the namespace has no service account at first
			_, err := c.api.CoreV1().Pods("default").Create(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: pod.name, Labels: map[string]string{"app": pod.name}},
				Spec: corev1.PodSpec{
					NodeName: pod.on.Name, HostNetwork: port == nodesPort, Containers: []corev1.Container{container},
					Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
				},
			}, metav1.CreateOptions{})
			return err
		})
	}
	service := func(name string, port int32, selector map[string]string) netip.Addr {
		return netip.MustParseAddr(fixture.Must(c.api.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: port}}},
		}, metav1.CreateOptions{})).Spec.ClusterIP)
	}
	c.service, c.detour = service("server", podPort, map[string]string{"app": "server"}), service("detour", 80, nil)
	fixture.Must(c.api.DiscoveryV1().EndpointSlices("default").Create(t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "detour", Labels: map[string]string{discoveryv1.LabelServiceName: "detour"}},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new(""), Port: new(int32(80))}},
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{layout.Metadata.String()}}},
	}, metav1.CreateOptions{}))
	return c
}

// address is the pod's, or an invalid one while it has none.
func (c *traffic) address(pod caller) netip.Addr {
	live, _ := c.api.CoreV1().Pods("default").Get(c.t.Context(), pod.name, metav1.GetOptions{})
	address, _ := netip.ParseAddr(live.Status.PodIP)
	return address
}

// errNoWay says that a call was made and was refused or never answered.
var errNoWay = errors.New("no way")

// run runs a command in a pod's network and file system.
func (c *traffic) run(pod caller, command string) (string, error) {
	result := fixture.Must(pod.on.Run(c.t.Context(), "sh", "-c",
		`pid=$(pgrep -o -f '^httpd .* /tmp/`+pod.name+`$') || exit 99; nsenter --target $pid --net --mount /bin/sh -c "$0"`, command))
	switch said := strings.TrimSpace(result.Stdout + result.Stderr); {
	case result.ExitCode == 0:
		return said, nil
	case strings.Contains(said, "Connection refused") || result.ExitCode == 124 || result.ExitCode == 143 || strings.Contains(said, "Terminated"):
		return "", fmt.Errorf("%w from %s: %s: %s", errNoWay, pod.name, command, said)
	default:
		return "", fmt.Errorf("in %s: %s: exit %d: %s", pod.name, command, result.ExitCode, said)
	}
}

func (c *traffic) fetch(from caller, url string) (string, error) {
	return c.run(from, "timeout 2 wget -q -O - --header 'Metadata: true' '"+url+"'; exit $?")
}

// call returns the address under which a server sees a pod.
func (c *traffic) call(from caller, to netip.Addr, port int) (string, error) {
	if !to.IsValid() {
		return "", errors.New("the pod has no address")
	}
	return c.fetch(from, fmt.Sprintf("http://%s:%d/cgi-bin/who", to, port))
}

// wantSeenAs waits until a pod's call gets through, and under an address.
func (c *traffic) wantSeenAs(from caller, as func(caller) netip.Addr, to caller, port int) {
	c.t.Helper()
	eventually(c.t, func() error {
		got, err := c.call(from, c.address(to), port)
		if want := as(from).String(); err == nil && got != want {
			err = fmt.Errorf("%s sees %s as %s, want %s", to.name, from.name, got, want)
		}
		return err
	})
}

// wantServerOpenTo waits until just these of near and far reach the server: directly, by its Service and by its host port.
func (c *traffic) wantServerOpenTo(near, far bool) {
	c.t.Helper()
	eventually(c.t, func() error {
		// A refusal must not be that of a server that is down.
		if _, err := c.call(c.server, netip.MustParseAddr("127.0.0.1"), podPort); err != nil {
			return err
		}
		var errs []error
		try := func(from caller, open bool, to netip.Addr, port int) {
			if _, err := c.call(from, to, port); open || !errors.Is(err, errNoWay) {
				if !open {
					err = cmp.Or(err, fmt.Errorf("%s reaches the server at %s:%d", from.name, to, port))
				}
				errs = append(errs, err)
			}
		}
		for from, open := range map[*caller]bool{&c.near: near, &c.far: far} {
			try(*from, open, c.address(c.server), podPort)
			try(*from, open, c.service, podPort)
		}
		if near == far { // kubenet's far pod comes by its node's address, which no pod selector matches
			try(c.far, far, c.server.on.Address, mappedPort)
		}
		return errors.Join(errs...)
	})
}

// wantPolicyAndServices waits until the server admits far alone, and the worker's own Services work:
// a refusal of near does not show that.
func (c *traffic) wantPolicyAndServices() {
	c.t.Helper()
	eventually(c.t, func() error {
		_, err := c.run(c.near, "echo | timeout 3 nc kubernetes.default.svc.cluster.local 443")
		return err
	})
	c.wantServerOpenTo(false, true)
}

// admitOnly has the server admit nobody, or one pod.
func (c *traffic) admitOnly(pods ...caller) {
	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "nobody"}, Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"app": c.server.name}},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		// Allowing everything outward must not open the way to the metadata service.
		Egress: []networkingv1.NetworkPolicyEgressRule{{}},
	}}
	for _, pod := range pods {
		policy.Name = pod.name
		policy.Spec.Ingress = append(policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{
			From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod.name}}}},
		})
	}
	fixture.Must(c.api.NetworkingV1().NetworkPolicies("default").Create(c.t.Context(), policy, metav1.CreateOptions{}))
}

// wantMetadata checks whether the server's pod reaches the stand-in, directly and through a
// Service. The stand-in answers only a machine's primary address. Azure's own addresses are
// never dialled: their rules are read.
func (c *traffic) wantMetadata(open bool) {
	c.t.Helper()
	for _, to := range []netip.Addr{layout.Metadata, c.detour} {
		url := "http://" + to.String() + "/metadata/instance/compute/name?api-version=2021-02-01&format=text"
		eventually(c.t, func() error { _, err := c.fetch(c.onHost, url); return err })
		if open {
			eventually(c.t, func() error { _, err := c.fetch(c.server, url); return err })
		} else if said, err := c.fetch(c.server, url); !errors.Is(err, errNoWay) {
			c.t.Errorf("a pod asked %s and got %q, %v", to, said, err)
		}
	}
	for _, chain := range []string{"forward", "leaving"} {
		rules := c.server.on.sh("nft list chain inet keelson " + chain)
		if !strings.Contains(rules, "ip daddr 168.63.129.16 tcp dport { 80, 32526 }") || strings.Contains(rules, "ip daddr 169.254.169.254") == open {
			c.t.Errorf("the loaded rules:\n%s", rules)
		}
	}
}

// explain logs what shows why pods' traffic went wrong.
func (c *traffic) explain() {
	showOnFailure(c.t, `ip -4 -br address | cut -c -200; ip route; nft list table inet keelson; nft list table ip filter | cut -c -220
		tail -n 15 /var/log/pods/*network-policy*/*/*.log /var/log/pods/*kube-proxy*/*/*.log /var/log/pods/default_*/*/*.log; grep -h '"error"' /var/log/azure-vnet*.log | tail -n 8 | cut -c -400
		journalctl -u kubelet -u keelson-provision --no-pager -n 20 -o cat | cut -c -400; su - azureuser -c 'kubectl get pods -A -o wide'`, c.far.on, c.server.on)
}
