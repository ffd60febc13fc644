//go:build linux

package apiserver_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"keelson/agent/wait"
	"keelson/manifests"
	"keelson/test/apiserver"
	"keelson/test/fixture"
)

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

func TestAuditPodSecurityAndSignIn(t *testing.T) {
	s := apiserver.Start(t, fixture.Master())
	t.Run("Pod Security", func(t *testing.T) { podSecurity(t, s) })
	t.Run("audit", func(t *testing.T) { auditLog(t, s) })
	t.Run("sign-in", func(t *testing.T) { signIn(t, s) })
}

func podSecurity(t *testing.T, s *apiserver.Server) {
	for namespace, warns := range map[string]bool{metav1.NamespacePublic: true, metav1.NamespaceSystem: false} {
		var got warnings
		admin := s.RESTConfig()
		admin.WarningHandler = &got
		api := fixture.Must(kubernetes.NewForConfig(admin)).CoreV1()
		fixture.Must(api.ServiceAccounts(namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{}))
		fixture.Must(api.Pods(namespace).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "on-the-host"},
			Spec:       corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{Name: "c", Image: "none", Env: []corev1.EnvVar{{Name: "A", Value: "hunter2"}}}}},
		}, metav1.CreateOptions{}))
		if strings.Contains(fmt.Sprint(got), `violate PodSecurity "baseline:latest"`) != warns {
			t.Errorf("a pod on the host's network in %s: warnings %q", namespace, got)
		}
	}
}

func auditLog(t *testing.T, s *apiserver.Server) {
	ctx, api := t.Context(), s.Client()
	secrets := api.CoreV1().Secrets(metav1.NamespaceSystem)
	fixture.Must(secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "audited"}, StringData: map[string]string{"a": "hunter2"}}, metav1.CreateOptions{}))
	token := fixture.Must(api.CoreV1().ServiceAccounts(metav1.NamespaceSystem).CreateToken(ctx, "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
	fixture.Must(api.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{}))
	fixture.Must(secrets.Get(ctx, "audited", metav1.GetOptions{}))

	var log string
	soon(t, func() error {
		log = string(fixture.Must(os.ReadFile(s.Path(manifests.AuditLog))))
		for _, want := range []string{`secrets/audited","verb":"get"`, `default/token","verb":"create"`, "tokenreviews", "pod-security.kubernetes.io/audit-violations"} {
			if !strings.Contains(log, want) {
				return fmt.Errorf("the audit log lacks %s", want)
			}
		}
		return nil
	})
	for _, unwanted := range []string{"hunter2", base64.StdEncoding.EncodeToString([]byte("hunter2")), token, `"requestURI":"/readyz`, "RequestReceived"} {
		if strings.Contains(log, unwanted) {
			t.Errorf("the audit log has %.20q", unwanted)
		}
	}
}

func soon(t *testing.T, try func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := wait.Brisk.Until(ctx, func() error { return wait.Transient(try()) }); err != nil {
		t.Fatal(err)
	}
}
