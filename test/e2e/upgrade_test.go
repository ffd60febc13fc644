//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"keelson/agent/config"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/azure"
	"keelson/test/lab/labtest"
)

const oldKubernetes, newKubernetes = "1.33.4", "1.34.3"

// An upgrading is three masters and two workers with RBAC off, whose API and Service are called all the while.
type upgrading struct {
	lab    *lab.Lab
	dir    string
	api    *kubernetes.Clientset
	writer *writer
	// caller is the host that calls the Service.
	caller *lab.Host
}

// TestUpgrade has single masters and a scale set of workers. It goes without the two addons that take longest to move.
func TestUpgrade(t *testing.T) {
	var without []string
	for i, addon := range []string{config.DiskDriverAddon, config.MetricsServerAddon} {
		without = append(without, fmt.Sprintf("%saddons[%d].name=%s,%[1]saddons[%[2]d].enabled=false", kubernetesConfig, i, addon))
	}
	testUpgrade(t, strings.Join(without, ","))
}

func TestUpgradeOfScaleSetMastersAndSingleWorkers(t *testing.T) {
	needSoak(t)
	testUpgrade(t, "masterProfile.availabilityProfile=VirtualMachineScaleSets,agentPoolProfiles[0].availabilityProfile=AvailabilitySet")
}

// testUpgrade starts from a cluster that generate and a plain deployment have made. Each part builds on the one before.
func testUpgrade(t *testing.T, settings string) {
	u := &upgrading{lab: labtest.Start(t), dir: labtest.Generate(t, "examples/minimal.json", "--set", settings, "--set",
		"orchestratorProfile.orchestratorRelease=1.33,masterProfile.count=3,agentPoolProfiles[0].count=2,"+kubernetesConfig+"enableRbac=false")}
	must(t, u.lab.Deploy(t.Context(), u.dir))
	must(t, u.lab.Provision(t.Context()))
	must(t, u.lab.ExposeService(t.Context()))
	u.api, u.writer = fixture.Must(u.lab.Client(t.Context())), newWriter(t, u.lab)
	u.startService(t)
	for _, part := range []struct {
		name string
		run  func(*testing.T, *dayTwo)
	}{
		{"a dry run and a refusal change nothing", u.nothing},
		{"a broken version stops at the first master, which goes back", u.broken},
		{"an upgrade that is killed resumes", u.killed},
	} {
		if !t.Run(part.name, func(t *testing.T) {
			defer u.explain(t)
			part.run(t, dayTwoOn(t, u.lab, u.dir))
			u.wantUndisturbed(t)
		}) {
			return
		}
	}
	wantWhole(t, u.lab)
	must(t, u.lab.Check(t.Context()))
}

// startService makes two replicas under a budget, and has a worker call them five times a second.
func (u *upgrading) startService(t *testing.T) {
	meta := metav1.ObjectMeta{Name: "pair", Labels: map[string]string{"app": "pair"}}
	selector := &metav1.LabelSelector{MatchLabels: meta.Labels}
	fixture.Must(u.api.AppsV1().Deployments("default").Create(t.Context(), &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: selector, Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: corev1.PodSpec{
			// As the first process, httpd ignores SIGTERM, and so serves while the Service forgets it.
			TerminationGracePeriodSeconds: new(int64(5)),
			Containers: []corev1.Container{{
				Name: "pair", Image: lab.Busybox, Command: []string{"sh", "-c", "echo here >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"},
				ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 5, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(podPort)}}},
			}},
		}},
	}}, metav1.CreateOptions{}))
	fixture.Must(u.api.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(1)), Selector: selector},
	}, metav1.CreateOptions{}))
	service := fixture.Must(u.api.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: meta.Labels, Ports: []corev1.ServicePort{{Port: podPort}}},
	}, metav1.CreateOptions{}))

	worker := nodeOf(t, u.lab, "workers")
	call := fmt.Sprintf("curl -fs -m 5 -o /dev/null http://%s:%d/", service.Spec.ClusterIP, podPort)
	eventually(t, func() error {
		pair, err := u.api.AppsV1().Deployments("default").Get(t.Context(), meta.Name, metav1.GetOptions{})
		if err == nil && pair.Status.ReadyReplicas < 2 {
			return errors.New("the replicas are not ready")
		}
		_, unanswered := worker.Output(t.Context(), "sh", "-c", call+" && "+call+" && "+call)
		return errors.Join(err, unanswered)
	})
	u.caller = worker.Host
	must(t, worker.WriteFile(t.Context(), "/root/call.sh",
		fmt.Appendf(nil, "while sleep 0.2; do if %s || %[1]s; then echo ok; else date +%%T; fi; done >>/root/calls", call), 0o600))
	worker.sh("touch /root/calls; systemd-run --quiet sh /root/call.sh")
}

// wantUndisturbed checks what must hold throughout.
func (u *upgrading) wantUndisturbed(t *testing.T) {
	u.writer.wantAllServed(t)
	calls := strings.Fields(node{u.caller, t}.sh("cat /root/calls"))
	failed := slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return call == "ok" })
	if t.Logf("%d calls of the Service so far, and %d failed", len(calls), len(failed)); len(calls) == 0 || len(failed) > 0 {
		t.Errorf("the Service's client saw failures at %v", failed)
	}
	if err := u.lab.CheckService(t.Context()); err != nil {
		t.Error(err)
	}
}

func (u *upgrading) explain(t *testing.T) {
	if !t.Failed() {
		return
	}
	pods, _ := lab.Capture(fixture.Must(u.lab.Kubectl(t.Context(), "get", "nodes,pods", "-A", "-o", "wide")))
	t.Log(pods.Stdout, pods.Stderr)
	showOnFailure(t, "agent status; journalctl -u kubelet --no-pager -o cat | grep '^[EF]' | tail -n 8 | cut -c -300", allNodes(t, u.lab)...)
}

func (u *upgrading) runs(t *testing.T) []string {
	return fixture.Must(u.lab.ExtensionRuns(t.Context()))
}

func (u *upgrading) proxyImage(t *testing.T) (image string) {
	eventually(t, func() error {
		set, err := u.api.AppsV1().DaemonSets("kube-system").Get(t.Context(), "kube-proxy", metav1.GetOptions{})
		if err == nil {
			image = set.Spec.Template.Spec.Containers[0].Image
		}
		return err
	})
	return image
}

// wantAllAt checks the version of every kubelet, API server and kube-proxy, and that no Node is left cordoned.
func (u *upgrading) wantAllAt(t *testing.T, d *dayTwo, version string) {
	for _, n := range d.requireReady(5) {
		if got := n.Status.NodeInfo.KubeletVersion; !strings.HasPrefix(got, "v"+version) {
			t.Errorf("%s has the kubelet %s", n.Name, got)
		}
	}
	for _, n := range masters(t, u.lab) {
		if got := n.sh("/proc/$(pgrep -x kube-apiserver)/exe --version"); !strings.Contains(got, "v"+version) {
			t.Errorf("%s runs the API server %s", n.Name, got)
		}
	}
	if got := u.proxyImage(t); !strings.HasSuffix(got, version) {
		t.Errorf("kube-proxy is %s", got)
	}
}

func (u *upgrading) nothing(t *testing.T, d *dayTwo) {
	saved, writes := fixture.Must(os.ReadFile(d.savedModel())), len(fixture.Must(u.lab.Writes(t.Context())))
	d.live(time.Minute, "upgrade", "--dry-run").require(t, 0, "has its config and agent already")
	d.live(time.Minute, "upgrade", "-k", newKubernetes, "--dry-run").require(t, 0, oldKubernetes+" -> "+newKubernetes, "step 1: masters: drain", "step 2: workers: drain")
	d.live(time.Minute, "upgrade", "-k", "1.35", "--set", "agentPoolProfiles[0].distro=ubuntu-22.04").require(t, 238, "cannot skip a minor version", "agentPoolProfiles[0].distro")
	d.live(time.Minute, "upgrade", "-k", newKubernetes, "--set", kubernetesConfig+"kubeletConfig.--register-schedulable=true").require(t, 2, "in Kubernetes 1.34, kubelet has no such flag")
	if !slices.Equal(saved, fixture.Must(os.ReadFile(d.savedModel()))) || len(fixture.Must(u.lab.Writes(t.Context()))) != writes {
		t.Error("the saved model or a resource was written")
	}
}

// forgetNewAPIServer makes the masters pull its image afresh. A single VM boots with the images of the
// lab's default version, as it has no extension yet. The runtime knows an image by its tag, digest and id.
func (u *upgrading) forgetNewAPIServer(t *testing.T) {
	for _, n := range masters(t, u.lab) {
		n.sh(`digest=$(ctr -n k8s.io images list | awk '$1 ~ /kube-apiserver:v` + newKubernetes + `$/ {print $3}')
			[ -z "$digest" ] || ctr -n k8s.io images remove --sync $(ctr -n k8s.io images list | awk -v d=$digest '$3 == d {print $1}')`)
	}
}

func (u *upgrading) broken(t *testing.T, d *dayTwo) {
	must(t, u.lab.BreakAPIServer(t.Context(), newKubernetes))
	u.forgetNewAPIServer(t)
	before := len(u.runs(t))
	ended := d.live(upgradeTime, "upgrade", "-k", newKubernetes).require(t, 30, "control-plane-failed", "went back")
	runs := u.runs(t)[before:]
	if len(runs) != 2 || runs[0] != runs[1] || !strings.Contains(ended.stdout, "went back  "+runs[0]) {
		t.Errorf("extensions ran on %v, want twice on one master", runs)
	}
	if !slices.ContainsFunc(fixture.Must(u.lab.Blobs(t.Context())), func(b azure.Blob) bool { return strings.HasSuffix(b.Name, runs[0]+"-before-upgrade.db") }) {
		t.Error("the container has no snapshot from before")
	}
	if nodeOf(t, u.lab, runs[0]).sh(`grep -c 'handover to another kubelet.*"changed"' /var/log/azure/cluster-provision.log || true`) == "0" {
		t.Error("the API server was left for the new kubelet to kill")
	}
	u.wantAllAt(t, d, oldKubernetes)
	if _, err := u.api.PolicyV1().PodDisruptionBudgets("kube-system").Get(t.Context(), "coredns", metav1.GetOptions{}); err != nil {
		t.Errorf("the cluster's DNS has no budget: %v", err)
	}
}

func (u *upgrading) killed(t *testing.T, d *dayTwo) {
	needSoak(t)
	all, before := masters(t, u.lab), len(u.runs(t))
	must(t, u.lab.MendAPIServer(t.Context(), newKubernetes))
	u.forgetNewAPIServer(t)
	run := d.start(upgradeTime, d.liveArgs("upgrade", "-k", newKubernetes)...)
	run.await("done in")
	eventually(t, func() error {
		if len(u.runs(t)) < before+2 {
			return errors.New("the second master's extension has not begun")
		}
		return nil
	})
	run.kill()

	// What a master runs at boot leaves the addons at the old version, on one of either version.
	moved := u.runs(t)[before:]
	for _, n := range all {
		if n.Name == moved[1] {
			continue
		}
		r := n.agent("provision")
		if left := strings.Contains(r.Stderr, "objects-left"); r.ExitCode != 0 || left != (n.Name == moved[0]) {
			t.Errorf("%s: exit %d:\n%s%s", n.Name, r.ExitCode, r.Stdout, r.Stderr)
		}
	}
	if got := u.proxyImage(t); !strings.HasSuffix(got, oldKubernetes) {
		t.Errorf("kube-proxy is %s, ahead of an API server", got)
	}

	d.mustLive(upgradeTime, "upgrade")
	u.wantAllAt(t, d, newKubernetes)
	runs := u.runs(t)[before:]
	if len(runs) != 5 || len(slices.Compact(slices.Sorted(slices.Values(runs)))) != 5 || slices.ContainsFunc(runs[:3], func(name string) bool { return !strings.Contains(name, "master") }) {
		t.Errorf("extensions ran on %v, want once on each, and masters first", runs)
	}
	if _, err := u.api.RbacV1().ClusterRoleBindings().Get(t.Context(), manifests.PermissiveBinding().GetName(), metav1.GetOptions{}); err != nil {
		t.Errorf("RBAC is no longer off: %v", err)
	}

	writes := len(fixture.Must(u.lab.Writes(t.Context())))
	var again struct {
		Result struct {
			Finished bool
			Steps    []string
		}
	}
	must(t, json.Unmarshal([]byte(d.mustLive(time.Minute, "upgrade", "-k", newKubernetes, "--output", "json").stdout), &again))
	if more := fixture.Must(u.lab.Writes(t.Context()))[writes:]; !again.Result.Finished || len(again.Result.Steps)+len(more) > 0 {
		t.Errorf("another run says %+v, and wrote %v", again.Result, more)
	}
}
