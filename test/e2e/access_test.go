//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"keelson/agent/config"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
)

// workersReadNoSecrets finds every key and token on a worker, and tries each.
func workersReadNoSecrets(t *testing.T, l *lab.Lab, master, worker node) {
	read := func(file string) []byte { return fixture.Must(worker.ReadFile(t.Context(), file)) }
	keys := strings.Fields(worker.sh(`grep -rlE -e '-BEGIN [A-Z ]*PRIVATE KEY|LS0tLS1CRUdJTi' /etc /var/lib/kubelet /var/lib/keelson /var/log /home /root /opt /tmp -I -D skip`))
	keys = slices.DeleteFunc(keys, func(file string) bool { return strings.HasPrefix(file, "/var/lib/kubelet/pki/kubelet") })
	if len(keys) > 0 {
		t.Errorf("the worker holds keys beside its kubelet's own: %q", keys)
	}

	token := worker.config().BootstrapToken.Reveal()
	clients := map[string]*kubernetes.Clientset{
		"the pool's token":          clientWith(t, l, token, nil),
		"the kubelet's certificate": clientWith(t, l, "", read(manifests.KubeletClientFile)),
	}
	for file := range strings.FieldsSeq(worker.sh("ls /var/lib/kubelet/pods/*/volumes/*/*/token")) {
		clients[file] = clientWith(t, l, string(read(file)), nil)
	}
	if len(clients) < 3 {
		t.Error("found no pod's token, though kube-proxy runs here")
	}
	for name, client := range clients {
		secrets := client.CoreV1().Secrets("kube-system")
		_, listErr := secrets.List(t.Context(), metav1.ListOptions{})
		_, getErr := secrets.Get(t.Context(), "bootstrap-token-"+token[:6], metav1.GetOptions{})
		// Forbidden, not unauthorized: the credential is live, and lacks the right.
		if !apierrors.IsForbidden(listErr) || !apierrors.IsForbidden(getErr) {
			t.Errorf("%s: list: %v; get: %v", name, listErr, getErr)
		}
	}

	anonymous := clientWith(t, l, "", nil).RESTClient()
	if err := anonymous.Get().AbsPath("/readyz").Do(t.Context()).Error(); err != nil {
		t.Errorf("a load balancer's probe: %v", err)
	}
	if err := anonymous.Get().AbsPath("/version").Do(t.Context()).Error(); !apierrors.IsUnauthorized(err) {
		t.Errorf("an anonymous request: %v", err)
	}
	for _, n := range []node{master, worker} {
		if log := n.sh("cat " + provisionLog); strings.Contains(log, token[7:]) || strings.Contains(log, "PRIVATE KEY") {
			t.Errorf("%s's log holds a secret", n.Name)
		}
	}
}

func replacedToken(t *testing.T, l *lab.Lab, master, worker node) {
	wantAnswer := func(token config.Secret, is func(error) bool) {
		t.Helper()
		eventually(t, func() error {
			if _, err := clientWith(t, l, token.Reveal(), nil).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}); !is(err) {
				return fmt.Errorf("got %w", err)
			}
			return nil
		})
	}
	undo := master.edit(func(c *config.Node) { c.ControlPlane.Pools[0].BootstrapToken = fixture.Token })
	master.wantRestarts()
	wantAnswer(fixture.Token, apierrors.IsForbidden)
	wantAnswer(worker.config().BootstrapToken, apierrors.IsUnauthorized)
	worker.wantRestarts() // it has joined, and no longer needs the token
	undo()
	master.wantRestarts()
}
