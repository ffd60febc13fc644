//go:build linux

package apiserver_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"keelson/agent/config"
	"keelson/agent/kube"
	"keelson/certs"
	"keelson/manifests"
	"keelson/test/apiserver"
	"keelson/test/fixture"
)

// An issuer stands in for Entra and for any other, on loopback. Its proxy leads every name to it.
type issuer struct {
	key           *rsa.PrivateKey
	authority     config.Authority
	server, proxy *httptest.Server
	up            atomic.Bool
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{key: fixture.Must(rsa.GenerateKey(rand.Reader, 2048)), authority: fixture.Authority(certs.ClusterCA)}
	i.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if base, is := strings.CutSuffix("https://"+r.Host+r.URL.Path, ".well-known/openid-configuration"); is {
			fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": %q}`, base, base+"keys")
		} else {
			fmt.Fprintf(w, `{"keys": [{"kty": "RSA", "e": "AQAB", "n": %q}]}`, base64.RawURLEncoding.EncodeToString(i.key.N.Bytes()))
		}
	}))
	signer := fixture.Must(certs.ParseAuthority(certs.Pair{Certificate: []byte(i.authority.Certificate), Key: []byte(i.authority.Key.Reveal())}))
	pair := fixture.Must(signer.Issue(certs.Leaf{Name: "issuer", User: "issuer", Hosts: []string{"127.0.0.1", "sts.windows.net"}}, time.Now()))
	i.server.TLS = &tls.Config{Certificates: []tls.Certificate{fixture.Must(tls.X509KeyPair(pair.Certificate, pair.Key))}}
	i.server.StartTLS()
	i.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !i.up.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		server := fixture.Must(net.Dial("tcp", i.server.Listener.Addr().String()))
		defer server.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(i.server.Close)
	t.Cleanup(i.proxy.Close)
	return i
}

// client signs in with a token that has the claims.
func (i *issuer) client(s *apiserver.Server, claims string) *kubernetes.Clientset {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(fmt.Appendf(nil, `{"exp": %d, %s}`, time.Now().Add(time.Hour).Unix(), claims))
	digest := sha256.Sum256([]byte(signed))
	user := rest.AnonymousClientConfig(s.RESTConfig())
	user.BearerToken = signed + "." + encode(fixture.Must(rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:])))
	return fixture.Must(kubernetes.NewForConfig(user))
}

func signIn(t *testing.T, s *apiserver.Server) {
	const app, tenant, admins = "aaaaaaaa-0000-0000-0000-000000000001", "bbbbbbbb-0000-0000-0000-000000000002", "cccccccc-0000-0000-0000-000000000003"
	i, n, ctx := newIssuer(t), fixture.Master(), t.Context()
	entra, other := "https://sts.windows.net/"+tenant+"/", i.server.URL+"/"
	n.ControlPlane.Entra = &config.Entra{ServerAppID: app, TenantID: strings.ToUpper(tenant), AdminGroupID: admins}
	n.Files = []config.File{{Path: "/etc/issuer.pem", Content: config.Secret(i.authority.Certificate) + i.authority.Key}}
	n.ControlPlane.APIServerFlags = config.Flags{
		"--oidc-issuer-url": other, "--oidc-client-id": "kubectl", "--oidc-ca-file": "/etc/issuer.pem", "--oidc_username_claim": "email",
		"--oidc-groups-claim": "teams", "--oidc-groups-prefix": "/team/", "--oidc-required-claim": "site=hq",
	}
	if err := os.WriteFile(s.Path("roots.pem"), []byte(i.authority.Certificate), 0o600); err != nil {
		t.Fatal(err)
	}
	// The variables are for the API server. This process reads them only once, and does so first.
	_, _ = http.ProxyFromEnvironment(httptest.NewRequest(http.MethodGet, "/", nil))
	for name, value := range map[string]string{"HTTPS_PROXY": i.proxy.URL, "NO_PROXY": "none.invalid", "SSL_CERT_FILE": s.Path("roots.pem")} {
		t.Setenv(name, value)
	}
	s.Restart(n) // it is ready, although Entra cannot be reached
	i.up.Store(true)
	if text := fixture.Must(os.ReadFile(s.Path(manifests.AuthenticationFile))); strings.Contains(string(text), "PRIVATE KEY") {
		t.Error("the authentication config, which anyone may read, has the key from the user's file")
	}
	binding := manifests.Node{Node: n}.EntraAdminBinding()
	if err := s.As(certs.Admin).Apply(ctx, kube.Path(binding), fixture.Must(json.Marshal(binding))); err != nil {
		t.Fatal(err)
	}

	fromEntra := func(audience, group string) string {
		return fmt.Sprintf(`"iss": %q, "aud": %q, "oid": "ann", "groups": [%q]`, entra, audience, group)
	}
	fromOther := func(site string) string {
		return fmt.Sprintf(`"iss": %q, "aud": "kubectl", "email": "bo@example.com", "teams": ["ops"], "site": %q`, other, site)
	}
	for _, c := range []struct {
		claims, user, group string
		admin               bool
	}{
		{fromEntra("spn:"+app, admins), entra + "#ann", admins, true},
		{fromEntra(app, "others"), entra + "#ann", "others", false},
		{fromOther("hq"), "bo@example.com", "/team/ops", false},
	} {
		api := i.client(s, c.claims)
		soon(t, func() error {
			review, err := api.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
			if err != nil {
				return fmt.Errorf("%s: %w", c.claims, err)
			}
			_, err = api.CoreV1().Secrets("").List(ctx, metav1.ListOptions{})
			if got := review.Status.UserInfo; got.Username != c.user || !slices.Contains(got.Groups, c.group) || (err == nil) != c.admin {
				return fmt.Errorf("%s: signed in as %v, and listing Secrets gave %w", c.claims, got, err)
			}
			return nil
		})
	}
	for _, claims := range []string{fromEntra("another-app", admins), fromOther("branch")} {
		if _, err := i.client(s, claims).CoreV1().Secrets("").List(ctx, metav1.ListOptions{}); !apierrors.IsUnauthorized(err) {
			t.Errorf("%s: got %v, want the token refused", claims, err)
		}
	}
}
