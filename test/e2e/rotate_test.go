//go:build linux

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// savedLogin returns the login in the folder's kubeconfig, through the public load balancer.
func (d *dayTwo) savedLogin() *rest.Config {
	login := fixture.Must(d.lab.Through(d.t.Context(), lab.PublicBalancer))
	login.TLSClientConfig = fixture.Must(clientcmd.BuildConfigFromFlags("", filepath.Join(d.dir, "kubeconfig", "kubeconfig.westus2.json"))).TLSClientConfig
	login.Timeout = 10 * time.Second
	return login
}

func asToken(login *rest.Config, token string) *rest.Config {
	login = rest.AnonymousClientConfig(login)
	login.BearerToken = token
	return login
}

// wantKnown waits until the API knows a login, or answers it with 401. It remembers a token for ten seconds.
func wantKnown(t *testing.T, what string, login *rest.Config, known bool) {
	t.Helper()
	reviews := fixture.Must(kubernetes.NewForConfig(login)).AuthenticationV1().SelfSubjectReviews()
	eventually(t, func() error {
		_, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if known && err == nil || !known && apierrors.IsUnauthorized(err) {
			return nil
		}
		return fmt.Errorf("%s: got %w, want it known: %t", what, err, known)
	})
}

// explainRotation prints, after a failure, what a rotation depends on.
func explainRotation(t *testing.T, l *lab.Lab) {
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
		defer cancel()
		hosts, _ := l.Hosts(ctx)
		for _, h := range hosts {
			showOnFailure(t, `agent status --timeout=1s; tail -n 8 `+provisionLog+` | cut -c-400
journalctl -n 8 -u kubelet | cut -c-400; kubectl --kubeconfig=/etc/kubernetes/admin.kubeconfig --request-timeout=3s get pods,nodes,csr -A`, node{h, t})
		}
	})
}

// expireSavedAdmin has the admin's certificate in the saved model expire.
func (d *dayTwo) expireSavedAdmin(keys *config.Node) {
	admin := d.savedLogin().CertData
	was, now := fixture.Must(json.Marshal(string(admin))), fixture.Must(json.Marshal(string(redated(admin, keys, time.Now().Add(-time.Hour)))))
	text := fixture.Must(os.ReadFile(d.savedModel()))
	if !bytes.Contains(text, was) {
		d.t.Fatal("the saved model lacks the kubeconfig's certificate")
	}
	must(d.t, os.WriteFile(d.savedModel(), bytes.Replace(text, was, now, 1), 0o600))
}

// A before is what a cluster had before its authorities were replaced.
type before struct {
	admin                   *rest.Config
	keys                    *config.Node
	poolToken, accountToken string
	secretToken             string
	pods                    []corev1.Pod
}

func (d *dayTwo) beforeRotation() before {
	t, ctx, master := d.t, d.t.Context(), masters(d.t, d.lab)[0]
	core := fixture.Must(d.lab.Client(ctx)).CoreV1()
	b := before{admin: d.savedLogin(), keys: master.keptConfig()}
	b.poolToken = b.keys.ControlPlane.Pools[0].BootstrapToken.Reveal()
	b.accountToken = fixture.Must(core.ServiceAccounts("default").CreateToken(ctx, "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
	fixture.Must(core.Secrets("default").Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "pipeline", Annotations: map[string]string{corev1.ServiceAccountNameKey: "default"}}, Type: corev1.SecretTypeServiceAccountToken,
	}, metav1.CreateOptions{}))
	b.secretToken = d.secretToken("")
	b.pods = fixture.Must(core.Pods("kube-system").List(ctx, metav1.ListOptions{LabelSelector: "k8s-app in (kube-proxy, kube-dns)"})).Items
	if len(b.pods) == 0 {
		t.Fatal("no addon has a pod, so nothing would show that they are restarted")
	}
	for what, token := range map[string]string{"the pool's token": b.poolToken, "a pod's token": b.accountToken, "a Secret's token": b.secretToken} {
		wantKnown(t, what, asToken(b.admin, token), true)
	}
	return b
}

// secretToken waits until the Secret has another token than this one.
func (d *dayTwo) secretToken(other string) (token string) {
	secrets := fixture.Must(d.lab.Client(d.t.Context())).CoreV1().Secrets("default")
	eventually(d.t, func() error {
		secret, err := secrets.Get(d.t.Context(), "pipeline", metav1.GetOptions{})
		if token = string(secret.Data[corev1.ServiceAccountTokenKey]); err == nil && (token == "" || token == other) {
			err = errors.New("the Secret has no new token")
		}
		return err
	})
	return token
}

// wantOnlyNewKeys checks that nothing from before signs in, and that what has replaced it does.
func (d *dayTwo) wantOnlyNewKeys(b before) {
	t, ctx, admin := d.t, d.t.Context(), d.savedLogin()
	t.Helper()
	wantKnown(t, "the new admin", admin, true)
	// These trust only the old authority, so their 401 also shows that they still verify the server.
	wantKnown(t, "the old admin", b.admin, false)
	for what, token := range map[string]string{"the pool's old token": b.poolToken, "a pod's old token": b.accountToken, "a Secret's old token": b.secretToken} {
		wantKnown(t, what, asToken(b.admin, token), false)
	}
	wantKnown(t, "a Secret's new token", asToken(admin, d.secretToken(b.secretToken)), true)
	wantKnown(t, "the pool's new token", asToken(admin, nodeOf(t, d.lab, "workers").keptConfig().BootstrapToken.Reveal()), true)

	published := fixture.Must(fixture.Must(kubernetes.NewForConfig(admin)).CoreV1().ConfigMaps("kube-system").Get(ctx, "extension-apiserver-authentication", metav1.GetOptions{}))
	for _, old := range []string{b.keys.Cluster.CACertificate, b.keys.ControlPlane.FrontProxyCA.Certificate} {
		if strings.Contains(fmt.Sprint(published.Data), strings.TrimSpace(old)) {
			t.Error("aggregated APIs still trust an old authority")
		}
	}
	for _, h := range fixture.Must(d.lab.Hosts(ctx)) {
		for _, c := range (node{h, t}).wantValid().Certificates {
			if c.Beside || !strings.Contains(c.Issuer, "@") {
				t.Errorf("%s still has %+v", h.Name, c)
			}
		}
	}
}

func (d *dayTwo) wantRestarted(b before) {
	pods := fixture.Must(d.lab.Client(d.t.Context())).CoreV1().Pods("kube-system")
	for _, old := range b.pods {
		if pod, err := pods.Get(d.t.Context(), old.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) && pod.DeletionTimestamp == nil {
			d.t.Errorf("%s still runs: %v", old.Name, err)
		}
	}
}

func TestRotateCerts(t *testing.T) {
	const id, firstSecret, secret = "11111111-2222-3333-4444-555555555555", "the-first-long-secret", "the-second-long-secret"
	l, ctx := labtest.Start(t), t.Context()
	dir := labtest.Generate(t, "examples/minimal.json", "--set", strings.Join([]string{
		kubernetesConfig + "useManagedIdentity=false",
		"servicePrincipalProfile.clientId=" + id, "servicePrincipalProfile.objectId=" + id, "servicePrincipalProfile.secret=" + firstSecret,
	}, ","))
	must(t, l.Deploy(ctx, dir))
	must(t, l.Provision(ctx))
	explainRotation(t, l)

	t.Run("everything has expired, and the service principal has a new secret", func(t *testing.T) {
		d, master := dayTwoOn(t, l, dir), nodeOf(t, l, "master")
		keys, secretFile := master.keptConfig(), filepath.Join(t.TempDir(), "secret")
		must(t, os.WriteFile(secretFile, []byte("\ufeff"+secret+"\r\n"), 0o600))
		saved := fixture.Must(os.ReadFile(d.savedModel()))
		d.live(time.Minute, "rotate-certs", "--service-principal-secret-file", secretFile).require(t, failure.SignInFailed.Exit, "does not sign in")
		if !bytes.Equal(saved, fixture.Must(os.ReadFile(d.savedModel()))) {
			t.Error("a secret that Entra does not know has changed the saved model")
		}
		registration := filepath.Join(t.TempDir(), "model.json") // from which the lab's Entra learns it
		must(t, os.WriteFile(registration, bytes.Replace(saved, []byte(firstSecret), []byte(secret), 1), 0o600))
		must(t, l.Prepare(ctx, registration))
		d.expireSavedAdmin(keys)
		expireEverything(t, l)

		e := d.mustLive(rotateTime, "rotate-certs", "-l", "westus2", "--ssh-host", "unused", "--linux-ssh-private-key", "unused", "--service-principal-secret-file", secretFile)
		if e.require(t, 0, "going on without the API", "Every Node is Ready"); strings.Contains(e.stdout+e.stderr, secret) {
			t.Error("the secret is in the output")
		}
		d.requireReady(2)
		wantHeard(t, l)
		admin, worker := d.savedLogin(), nodeOf(t, l, "workers")
		wantKnown(t, "the new admin", admin, true)
		wantKnown(t, "the pool's new token", asToken(admin, worker.keptConfig().BootstrapToken.Reveal()), true)
		wantKnown(t, "the pool's old token", asToken(admin, keys.ControlPlane.Pools[0].BootstrapToken.Reveal()), false)
		master.wantValid()
		worker.wantValid()
		// Each pod has the file that was there when it started.
		const readers = `for pid in $(grep -ls azure.json /proc/[0-9]*/mountinfo | cut -d/ -f3); do grep -cs ` + secret + ` /proc/$pid/root` + manifests.AzureConfigFile + ` || true; done`
		if seen := strings.Fields(master.sh(readers)); len(seen) == 0 || slices.Contains(seen, "0") {
			t.Errorf("the programs that mount azure.json find the new secret %v times", seen)
		}
	})

	var b before
	replaced := false
	t.Run("new authorities, by a run that is killed and one that goes on", func(t *testing.T) {
		needSoak(t) // each of its stages takes most of a minute
		d := dayTwoOn(t, l, dir)
		b = d.beforeRotation()
		nodeOf(t, l, "master").sh("agent etcd snapshot /root/before.db")
		d.mustLive(time.Minute, "rotate-certs", "--ca", "--dry-run").require(t, 0, "DaemonSet kube-system/kube-proxy", "default/pipeline")
		first := d.start(rotateTime, d.liveArgs("rotate-certs", "--ca")...)
		first.await("stage issue:")
		time.Sleep(2 * time.Second) // wherever that is, the next run must cope
		first.kill()
		d.live(time.Minute, "upgrade").require(t, 245, "rotation-under-way")
		d.mustLive(rotateTime, "rotate-certs", "--ca").require(t, 0, "going on with the rotation", "Every Node is Ready")
		replaced = true
		d.requireReady(2)
		wantHeard(t, l)
		d.wantOnlyNewKeys(b)
		d.wantRestarted(b)
		must(t, l.Check(ctx))
	})
	if !replaced {
		return
	}

	t.Run("metrics are served, and a later machine joins", func(t *testing.T) {
		d := dayTwoOn(t, l, dir)
		metrics(t, l, nodeOf(t, l, "master"), nodeOf(t, l, "workers"))
		// As an autoscaler does, from the scale set's own model.
		name := nodeOf(t, l, "workers").Name
		set := "/resourceGroups/lab/providers/Microsoft.Compute/virtualMachineScaleSets/" + name[:len(name)-len("000000")]
		fixture.Must(l.Call(ctx, "PATCH", "/subscriptions/"+b.keys.Azure.SubscriptionID+set+"?api-version=2020-06-01", `{"sku":{"capacity":2}}`))
		d.requireReady(3)
	})
	t.Run("a snapshot from before brings no old key back", func(t *testing.T) {
		wantSuccess(t, nodeOf(t, l, "master").agent("etcd", "restore", "/root/before.db", "--timeout=3m"))
		dayTwoOn(t, l, dir).wantOnlyNewKeys(b)
	})
}

func TestThreeMastersGetNewAuthoritiesAndServeThroughout(t *testing.T) {
	needSoak(t)
	l, ctx := labtest.Start(t), t.Context()
	d := dayTwoOn(t, l, labtest.Generate(t, "examples/minimal.json", "--set", "masterProfile.count=3"))
	must(t, l.Deploy(ctx, d.dir))
	must(t, l.Provision(ctx))
	explainRotation(t, l)
	b, w := d.beforeRotation(), newWriter(t, l)

	// The writer knows only the old authority, until the stage that ends its login.
	d.mustLive(rotateTime, "rotate-certs", "--ca", "--stop-after", "issue").require(t, 0, "stage trust: done", "stage tokens: done", "not finished")
	w.wantAllServed(t)
	w.stop()
	w.maps = fixture.Must(kubernetes.NewForConfig(d.savedLogin())).CoreV1().ConfigMaps("default")
	w.start()
	d.mustLive(rotateTime, "rotate-certs").require(t, 0, "Every Node is Ready")
	w.wantAllServed(t)
	d.requireReady(4)
	wantWhole(t, l)
	d.wantOnlyNewKeys(b)
	d.wantRestarted(b)
	must(t, l.Check(ctx))
}
