//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"keelson/agent/config"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/kubelets"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// With RBAC off, aks-engine's API server named front proxy certificates that nothing wrote,
// and its nodes had neither roles nor metrics.
func TestRBACOff(t *testing.T) {
	l, ctx := labtest.Start(t), t.Context()
	must(t, l.Deploy(ctx, labtest.Generate(t, "test/templates/testdata/rbac-off.json")))
	must(t, l.Provision(ctx))
	var workers []node
	for _, n := range allNodes(t, l) {
		n.adoptKeptConfig()
		if n.Role == "workers" {
			workers = append(workers, n)
		}
	}
	master := nodeOf(t, l, "master")
	t.Run("a worker gets no certificate that is not its own", func(t *testing.T) { noOthersCertificates(t, l, master, workers[0], workers[1]) })

	kubectl := func(args ...string) (string, error) {
		out, err := fixture.Must(l.Kubectl(ctx, args...)).CombinedOutput()
		if err != nil {
			err = fmt.Errorf("kubectl %q: %w: %s", args, err, out)
		}
		return string(out), err
	}
	nodes := fixture.Must(kubectl("get", "nodes"))
	if t.Log(nodes); strings.Count(nodes, " agent ") != 2 || !strings.Contains(nodes, " control-plane,master ") {
		t.Error("a role is missing")
	}
	eventually(t, func() error {
		top, err := kubectl("top", "nodes", "--no-headers")
		if err == nil && strings.Count(top, "Mi ") != 3 {
			err = fmt.Errorf("not every node has metrics:\n%s", top)
		} else if err == nil {
			t.Log(top)
		}
		return err
	})
	// The API server verifies the kubelet that it reads this log from.
	proxy := fixture.Must(kubectl("-n", "kube-system", "get", "pods", "-l", "k8s-app=kube-proxy", "--field-selector", "spec.nodeName="+workers[0].Name, "-o", "name"))
	if log := fixture.Must(kubectl("-n", "kube-system", "logs", strings.TrimSpace(proxy))); log == "" {
		t.Error("kube-proxy has no log")
	}
	both := fixture.Must(kubectl("-n", "kube-system", "get", "deployment/metrics-server", "apiservice/v1beta1.metrics.k8s.io", "-o", "yaml"))
	if strings.Contains(strings.ToLower(both), "insecure") || !strings.Contains(master.sh("pgrep -a kube-apiserver"), "--kubelet-certificate-authority") {
		t.Errorf("something is not verified:\n%s", both)
	}
	t.Logf("agent admit: %s", master.sh("grep VmRSS /proc/$(systemctl show --value -p MainPID keelson-admit)/status"))

	t.Run("a machine with a name that is not its pool's is told so", func(t *testing.T) {
		stranger := node{workers[1].Host, t}
		stranger.wantFailure(232, "node-not-admitted", "stranger is not a name of the pool workers", "--node-name=stranger")
	})
}

func noOthersCertificates(t *testing.T, l *lab.Lab, master, worker, sibling node) {
	ctx, admin := t.Context(), fixture.Must(l.Client(t.Context()))
	master.edit(func(c *config.Node) {
		c.ControlPlane.Pools = append(c.ControlPlane.Pools, config.Pool{Name: "other", BootstrapToken: fixture.Token, NodeNames: "k8s-other-"})
	})
	master.mustProvision()
	token := clientWith(t, l, worker.config().BootstrapToken.Reveal(), nil)
	kubelet := clientWith(t, l, "", fixture.Must(worker.ReadFile(ctx, manifests.KubeletClientFile)))
	api := worker.config().Cluster.APIServer

	// A kubelet writes its own addresses.
	must(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		self := fixture.Must(kubelet.CoreV1().Nodes().Get(ctx, worker.Name, metav1.GetOptions{}))
		for _, address := range []string{api, "10.0.0.1", sibling.Address.String()} {
			self.Status.Addresses = append(self.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: address})
		}
		_, err := kubelet.CoreV1().Nodes().UpdateStatus(ctx, self, metav1.UpdateOptions{})
		return err
	}))
	for _, c := range [][2]string{
		{kubelets.Ask(t, kubelet, worker.Name, api), "Denied: " + api + " is an address of the API"},
		{kubelets.Ask(t, kubelet, worker.Name, "10.0.0.1"), "Denied: 10.0.0.1 is an address of the API"},
		{kubelets.Ask(t, kubelet, worker.Name, "kubernetes.default.svc"), "is not the node's own name"},
		{kubelets.Ask(t, kubelet, worker.Name, sibling.Address.String()), "is an address of the node " + sibling.Name},
		{kubelets.Ask(t, token, master.Name), "Denied: " + master.Name + " is a master's name"},
		{kubelets.Ask(t, token, "k8s-other-0"), "Denied: k8s-other-0 is a name of the pool other"},
		{kubelets.Ask(t, token, sibling.Name), "Denied: " + sibling.Name + " is the name of a live node"},
	} {
		if got := kubelets.AwaitAnswer(t, admin, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("got %q, want %q", got, c[1])
		}
		if csr := fixture.Must(admin.CertificatesV1().CertificateSigningRequests().Get(ctx, c[0], metav1.GetOptions{})); csr.Status.Certificate != nil {
			t.Errorf("%s has been signed", c[1])
		}
	}
	must(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		self := fixture.Must(kubelet.CoreV1().Nodes().Get(ctx, worker.Name, metav1.GetOptions{}))
		self.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: worker.Address.String()}, {Type: corev1.NodeHostName, Address: worker.Name}}
		_, err := kubelet.CoreV1().Nodes().UpdateStatus(ctx, self, metav1.UpdateOptions{})
		return err
	}))
}
