//go:build linux

package controlplane

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"keelson/agent/config"
	"keelson/agent/plan"
	"keelson/certs"
	"keelson/test/apiserver"
	"keelson/test/fixture"
)

type cluster struct {
	*apiserver.Server
	t *testing.T
}

// everything is a master with every standard addon.
func everything() *config.Node {
	n := fixture.Master()
	n.Azure = &config.Azure{Cloud: config.PublicCloud, SubscriptionID: "s", ResourceGroup: "g", ManagedIdentity: &config.ManagedIdentity{ClientID: "c"}}
	n.Network.Policy, n.ControlPlane.Pools[0].GPU = true, true
	n.ControlPlane.Pools = append(n.ControlPlane.Pools, config.Pool{Name: "win", BootstrapToken: "win123.plantedsecret000", OS: config.Windows})
	return n
}

// apply returns what changed, as "name: summary".
func (c cluster) apply(n *config.Node) (changed []string) {
	c.t.Helper()
	result := c.Apply(n, time.Minute)
	if result.Failure != nil {
		c.t.Fatalf("%+v", *result.Failure)
	}
	for _, step := range result.Steps {
		for _, r := range step.Resources {
			if r.Status == plan.Changed || r.Status == plan.Warned {
				changed = append(changed, r.Name+": "+r.Summary+r.Diff)
			}
		}
	}
	return changed
}

// converge applies a config, and again to see that nothing is left to do.
func (c cluster) converge(n *config.Node) string {
	c.t.Helper()
	changed := c.apply(n)
	if again := c.apply(n); again != nil {
		c.t.Errorf("a second run changed %q", again)
	}
	return strings.Join(changed, "\n")
}

func (c cluster) object(at string) *unstructured.Unstructured {
	var o unstructured.Unstructured
	if !fixture.Must(c.As(certs.Admin).Get(c.t.Context(), at, &o)) || o.GetDeletionTimestamp() != nil {
		return nil
	}
	return &o
}

func (c cluster) wantPresent(present bool, paths ...string) {
	c.t.Helper()
	for _, at := range paths {
		if (c.object(at) != nil) != present {
			c.t.Errorf("%s: present is not %t", at, present)
		}
	}
}

func (c cluster) edit(at, patch string) {
	c.t.Helper()
	if err := c.Client().RESTClient().Patch(types.MergePatchType).AbsPath(at).Body([]byte(patch)).Do(c.t.Context()).Error(); err != nil {
		c.t.Fatal(err)
	}
}
