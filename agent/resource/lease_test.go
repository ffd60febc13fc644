package resource_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/kube"
	"keelson/agent/resource"
)

func TestOnlyTheLeaseOfThisMastersEndedLeaderIsReleased(t *testing.T) {
	for name, c := range map[string]struct {
		holder string
		// How long ago the lease was renewed, and the last container ended.
		renewed, ended time.Duration
		releases       bool
	}{
		"its own, from before":               {"Master-1_a", 5 * time.Second, 2 * time.Second, true},
		"its own, renewed since":             {"master-1_b", time.Second, 2 * time.Second, false},
		"its own, and run out":               {"master-1_a", time.Hour, time.Minute, false},
		"its own, after the clock went back": {"master-1_b", time.Second, -time.Minute, false},
		"another master's":                   {"master-2_a", 5 * time.Second, 2 * time.Second, false},
		"that of a longer name":              {"master-10_a", 5 * time.Second, 2 * time.Second, false},
		"one that has been released":         {"", 5 * time.Second, 2 * time.Second, false},
	} {
		written := make(chan coordinationv1.Lease, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			lease := coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"},
				Spec:       coordinationv1.LeaseSpec{HolderIdentity: new(c.holder), RenewTime: new(metav1.NewMicroTime(time.Now().Add(-c.renewed)))},
			}
			if r.Method == http.MethodPut {
				lease = coordinationv1.Lease{}
				_ = json.NewDecoder(r.Body).Decode(&lease)
				written <- lease
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(lease)
		}))
		t.Cleanup(server.Close)
		lease := &resource.Lease{API: &kube.Client{Server: server.URL}, Name: "kube-controller-manager", Node: "master-1"}
		release, err := lease.Abandoned(t.Context(), time.Now().Add(-c.ended))
		if err != nil || (release != nil) != c.releases || len(written) > 0 {
			t.Fatalf("%s: got %+v, %v, after %d writes", name, release, err, len(written))
		} else if release == nil {
			continue
		}
		if err := release.Apply(t.Context()); err != nil || len(written) == 0 {
			t.Fatalf("%s: %v, and nothing is written", name, err)
		}
		if got := <-written; got.ResourceVersion != "7" || *got.Spec.HolderIdentity != "" {
			t.Errorf("%s: wrote %+v, want no holder, on condition of the version that was read", name, got)
		}
	}
}
