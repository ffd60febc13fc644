package resource_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
)

func TestSecretsAreListedAgainOnlyToRevokeAToken(t *testing.T) {
	secret := func(name string) *corev1.Secret {
		return &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}}
	}
	for name, c := range map[string]struct {
		other        string
		failsAtFirst bool
		revokes      bool
		requests     int32
	}{
		"another kind of Secret": {other: "metrics-server-tls", requests: 1},
		"a former token":         {other: "bootstrap-token-former", revokes: true, requests: 2},
		"a listing that failed":  {other: "bootstrap-token-former", failsAtFirst: true, revokes: true, requests: 2},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if requests.Add(1) == 1 && c.failsAtFirst {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintf(w, `{"items": [{"metadata": {"name": "bootstrap-token-kept"}}, {"metadata": {"name": %q}}]}`, c.other)
		}))
		t.Cleanup(server.Close)
		api := &kube.Client{Server: server.URL}
		listing, kept := &resource.Listing{API: api, Selector: "made=here"}, secret("bootstrap-token-kept")
		if !c.failsAtFirst { // the tokens' own resources come first, and read the listing
			if change, err := (resource.Object{API: api, Listing: listing, Object: kept, CreateOnly: true}).Observe(t.Context(), plan.Env{}); change != nil || err != nil {
				t.Fatalf("%s: the kept token gave %+v, %v", name, change, err)
			}
		}
		change, err := resource.RevokedTokens{API: api, Listing: listing, Keep: []kube.Object{kept}}.Observe(t.Context(), plan.Env{})
		if err != nil || (change != nil) != c.revokes || c.revokes && change.Summary != "delete "+c.other || requests.Load() != c.requests {
			t.Errorf("%s: got %+v, %v after %d requests, want %d", name, change, err, requests.Load(), c.requests)
		}
	}
}
