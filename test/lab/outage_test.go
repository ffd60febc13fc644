//go:build linux

package lab_test

import (
	"context"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// awaitNode waits for a client to find a Node, or to find that it is gone.
func awaitNode(t *testing.T, client *kubernetes.Clientset, name string, exists bool) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 40*time.Second, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_, last = client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		return exists && last == nil || !exists && apierrors.IsNotFound(last), nil
	})
	if err != nil {
		t.Errorf("the Node %s: got %v, want it to exist: %t", name, last, exists)
	}
}

func TestTheLabOutlivesAMaster(t *testing.T) {
	labtest.NeedRoot(t)
	dir := labtest.Generate(t, "examples/minimal.json", "--set", "masterProfile.count=3", "--set", "masterProfile.availabilityProfile=VirtualMachineScaleSets")
	l, ctx := labtest.Start(t), t.Context()
	deploy(t, l, dir)
	hosts := fixture.Must(l.Hosts(ctx))
	masters, worker := hosts[:3], hosts[3]
	must(t, l.DeleteInstance(ctx, worker))
	must(t, l.Provision(ctx))
	admin := fixture.Must(l.Client(ctx))

	// Whichever master the client is connected to has its turn.
	for _, h := range masters {
		must(t, l.Cut(ctx, h, masters...))
		awaitNode(t, admin, h.Name, true)
		must(t, l.Heal(ctx, h))
	}

	must(t, l.DeleteInstance(ctx, masters[0]))
	awaitNode(t, admin, masters[0].Name, false)
	must(t, l.WaitReady(ctx))
	must(t, fixture.Must(l.Kubectl(ctx, "get", "node", masters[1].Name)).Run())
	for _, balancer := range []lab.Balancer{lab.InternalBalancer, lab.PublicBalancer} {
		awaitNode(t, kubernetes.NewForConfigOrDie(fixture.Must(l.Through(ctx, balancer))), masters[1].Name, true)
	}
}
