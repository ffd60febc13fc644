//go:build linux

package nodes_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/failure"
	"keelson/agent/wait"
	"keelson/cmd/keelson/internal/deploy/nodes"
	"keelson/test/apiserver"
	"keelson/test/fixture"
)

// long is a timeout that a test never reaches.
const long = 3 * time.Minute

type cluster struct {
	*apiserver.Server
	*nodes.Client
}

func TestAgainstARealAPIServer(t *testing.T) {
	server := apiserver.Start(t, fixture.Master())
	c := cluster{server, fixture.Must(nodes.New(server.RESTConfig()))}
	for name, test := range map[string]func(*testing.T){
		"a drain takes workloads and leaves the node's own pods":  c.drainsWorkloads,
		"a budget that blocks is named":                           c.namesTheBudget,
		"a drain goes on once the budget allows":                  c.waitsForTheBudget,
		"a pod that never ends is named, unless its node is dead": c.stuckPods,
		"an eviction spares a later pod of the same name":         c.sparesASuccessor,
		"only our own cordon is undone":                           c.cordons,
		"a wait names what is not ready":                          c.waits,
		"a pool's Nodes are read without the cluster's":           c.readsSome,
		"a master serves if it renews its lease":                  c.masters,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t *testing.T, err error, kind failure.Kind, evidence ...string) {
	t.Helper()
	if err == nil || failure.Of(err).Kind != kind || slices.ContainsFunc(evidence, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		t.Errorf("got %v, want %s with %q", err, kind.ID, evidence)
	}
}

// untilTold returns a context that ends once a wait has given some cause, however slow the machine is.
func untilTold(t *testing.T, text string) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), long)
	t.Cleanup(cancel)
	return wait.WithCauses(ctx, func(status string, cause error) {
		if cause != nil && strings.Contains(status, text) {
			cancel()
		}
	})
}

func dead(node *corev1.Node) {
	node.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Message: "Kubelet stopped posting node status."}
}

func (c cluster) drainsWorkloads(t *testing.T) {
	c.AddNode("busy")
	c.AddNode("other")
	labels := map[string]string{"app": "daemon"}
	daemons := fixture.Must(c.Server.Client().AppsV1().DaemonSets("default").Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "daemon"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}},
	}}, metav1.CreateOptions{}))
	ownedBy := func(set metav1.Object) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		}
	}
	c.AddPod("daemon", "busy", ownedBy(daemons))
	c.AddPod("orphan", "busy", ownedBy(&metav1.ObjectMeta{Name: "deleted", UID: "1"}))
	c.AddPod("finished", "busy", ownedBy(daemons))
	finished := fixture.Must(c.API.Pods("default").Get(t.Context(), "finished"))
	finished.Status.Phase = corev1.PodFailed
	fixture.Must(c.Server.Client().CoreV1().Pods("default").UpdateStatus(t.Context(), finished, metav1.UpdateOptions{}))
	c.AddPod("static", "busy", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "1"} })
	c.AddPod("scratch", "busy", func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{{Name: "tmp"}} })
	c.AddPod("elsewhere", "other")

	var told []string
	must(t, c.Drain(wait.WithListener(t.Context(), func(status string) { told = append(told, status) }), "busy", "scale", long))
	if left := append(c.PodsOn("busy"), c.PodsOn("other")...); !slices.Equal(left, []string{"daemon", "static", "elsewhere"}) {
		t.Errorf("left %v", left)
	}
	if !slices.Contains(told, "evicting default/scratch, which no controller will make again") {
		t.Errorf("told %q", told)
	}
	if by := nodes.CordonedBy(fixture.Must(c.Get(t.Context(), "busy"))); by != "scale" {
		t.Errorf("cordoned by %q", by)
	}
	must(t, c.Drain(t.Context(), "missing", "scale", long))
}

func (c cluster) namesTheBudget(t *testing.T) {
	c.AddNode("guarded")
	for _, name := range []string{"free", "ledger", "twice"} {
		c.AddPod(name, "guarded")
	}
	c.SetBudget("keep-ledger", "ledger", 0)
	c.SetBudget("one", "twice", 1)
	c.SetBudget("two", "twice", 1)
	ctx := untilTold(t, "keep-ledger")
	wantFailure(t, c.Drain(ctx, "guarded", "scale", long), failure.DrainBlocked,
		"default/ledger (the budget default/keep-ledger needs 1 healthy pods and has 1)", "default/twice (it is under the budgets default/one and default/two")
	if left := c.PodsOn("guarded"); !slices.Contains(left, "ledger") || !slices.Contains(left, "twice") {
		t.Errorf("left %v", left)
	}
	wantFailure(t, c.Drain(t.Context(), "guarded", "scale", time.Millisecond), failure.DrainBlocked, "default/keep-ledger")
	must(t, c.Uncordon(ctx, "guarded")) // with a context that has ended
	if node := fixture.Must(c.Get(t.Context(), "guarded")); node.Spec.Unschedulable || len(node.Annotations) > 0 {
		t.Errorf("still cordoned: %v", node.Annotations)
	}
}

func (c cluster) waitsForTheBudget(t *testing.T) {
	c.AddNode("patient")
	c.AddPod("web", "patient")
	c.SetBudget("keep-web", "web", 0)
	relax := sync.OnceFunc(func() {
		// This one ignores the cordon, so evicting it would only bring another.
		c.AddPod("anywhere", "patient", func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} })
		c.AddPod("latecomer", "patient")
		c.SetBudget("keep-web", "web", 1)
	})
	must(t, c.Drain(wait.WithListener(t.Context(), func(status string) {
		if strings.Contains(status, "keep-web") {
			relax()
		}
	}), "patient", "upgrade", long))
	if left := c.PodsOn("patient"); !slices.Equal(left, []string{"anywhere"}) {
		t.Errorf("left %v", left)
	}
}

func (c cluster) stuckPods(t *testing.T) {
	graceful := func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(1)) }
	c.AddNode("hung")
	c.AddNode("dead", dead)
	c.AddPod("hung", "hung", graceful)
	c.AddPod("lost", "dead", graceful)
	must(t, c.Drain(t.Context(), "dead", "scale", long))
	wantFailure(t, c.Drain(untilTold(t, "(terminating)"), "hung", "scale", long), failure.DrainUnfinished, "default/hung (terminating)")
}

func (c cluster) sparesASuccessor(t *testing.T) {
	c.AddPod("database-0", "first")
	earlier := fixture.Must(c.API.Pods("default").Get(t.Context(), "database-0"))
	must(t, c.API.Evict(t.Context(), earlier))
	c.AddPod("database-0", "second")
	if err := c.API.Evict(t.Context(), earlier); !apierrors.IsConflict(err) || len(c.PodsOn("second")) != 1 {
		t.Errorf("got %v, and left %v", err, c.PodsOn("second"))
	}
}

func (c cluster) cordons(t *testing.T) {
	c.AddNode("theirs", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	must(t, c.Drain(t.Context(), "theirs", "scale", long))
	must(t, c.Uncordon(t.Context(), "theirs"))
	if node := fixture.Must(c.Get(t.Context(), "theirs")); !node.Spec.Unschedulable || nodes.CordonedBy(node) != "" {
		t.Errorf("a person's cordon became %v, %v", node.Spec.Unschedulable, node.Annotations)
	}
	must(t, c.Delete(t.Context(), "theirs"))
	must(t, c.Delete(t.Context(), "theirs"))
	must(t, c.Uncordon(t.Context(), "theirs"))
}

func (c cluster) waits(t *testing.T) {
	c.AddNode("ready")
	c.AddNode("silent", dead)
	c.AddNode("new", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/uninitialized", Effect: corev1.TaintEffectNoSchedule}}
	})
	must(t, c.WaitReady(t.Context(), "ready"))
	wantFailure(t, c.WaitReady(untilTold(t, "silent"), "ready", "silent", "absent"), failure.NodeNotReady, "silent: Kubelet stopped", "also waiting for absent")
	wantFailure(t, c.WaitReady(untilTold(t, "absent"), "absent"), failure.NodeNotRegistered, "absent")
	wantFailure(t, c.WaitReady(untilTold(t, "taint"), "new"), failure.NodeNotInitialised, "new")
}

func (c cluster) readsSome(t *testing.T) {
	var pool []string
	for i := range 13 {
		name := fmt.Sprint("pool-", i)
		c.AddNode(name, func(n *corev1.Node) { n.Labels = map[string]string{corev1.LabelHostname: name} })
		pool = append(pool, name)
	}
	c.AddNode("unlabelled")
	wanted := slices.Concat(pool[1:], []string{"unlabelled"})
	found := fixture.Must(c.Some(t.Context(), append(wanted, "unregistered")))
	if slices.ContainsFunc(wanted, func(name string) bool { return found[name] == nil }) || found["pool-0"] != nil || found["unregistered"] != nil {
		t.Errorf("found %v", slices.Sorted(maps.Keys(found)))
	}
}

func (c cluster) masters(t *testing.T) {
	self := nodes.Name(fixture.Must(os.Hostname()))
	if silent, err := c.Silent(t.Context(), []string{self}, long); err != nil || len(silent) > 0 {
		t.Errorf("the running API server: %v, %v", silent, err)
	}
	if silent, err := c.Silent(t.Context(), []string{"gone"}, time.Second); err != nil || !slices.Equal(silent, []string{"gone"}) {
		t.Errorf("a master that is gone: %v, %v", silent, err)
	}

	// Beside a clock that is an hour ahead, the running one seems late too.
	for name, age := range map[string]time.Duration{"stopped": time.Minute, "ahead": -time.Hour} {
		fixture.Must(c.Server.Client().CoordinationV1().Leases(metav1.NamespaceSystem).Create(t.Context(), &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"apiserver.kubernetes.io/identity": "kube-apiserver", corev1.LabelHostname: name}},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(time.Now().Add(-age))), LeaseDurationSeconds: new(int32(3600))},
		}, metav1.CreateOptions{}))
	}
	if lapsed, err := c.Lapsed(t.Context(), []string{self, "stopped", "without-a-lease"}); err != nil || !slices.Equal(lapsed, []string{"stopped"}) {
		t.Errorf("lapsed: %v, %v", lapsed, err)
	}
}
