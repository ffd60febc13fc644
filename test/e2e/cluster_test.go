//go:build linux

package e2e

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

// TestACluster follows one master and one worker through their lives. Each part
// builds on the one before.
func TestACluster(t *testing.T) {
	l := labtest.Start(t)
	must(t, l.Boot(t.Context(), labtest.Generate(t, "examples/minimal.json"), lab.Bare("master", "workers")))
	for _, part := range []struct {
		name string
		run  func(t *testing.T, l *lab.Lab, master, worker node)
	}{
		{"bare hosts get everything through the agent", fromBare},
		{"a second run changes and restarts nothing", secondRun},
		{"each change restarts only what reads it", otherChanges},
		{"one kubelet flag restarts the kubelet alone", kubeletFlag},
		{"a run killed before a restart is finished by the next", killedBeforeRestart},
		{"metrics-server reads every kubelet", metrics},
		{"no worker can read kube-system's Secrets", workersReadNoSecrets},
		{"a replaced token is revoked", replacedToken},
		{"a deleted Node comes back, on its new pod range", deletedNode},
		{"a reboot that is killed gives the kubelet back", killedReboot},
		{"an open stream does not hold up the API server's restart", openStream},
		{"rebooted hosts come back by themselves", reboot},
		{"reimaged hosts rejoin, and etcd's disk keeps its data", reimage},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.run(t, l, nodeOf(t, l, "master"), nodeOf(t, l, "workers")) }) {
			return
		}
	}
}

func fromBare(t *testing.T, l *lab.Lab, master, worker node) {
	for _, n := range []node{master, worker} {
		found := n.sh(`for p in kubelet kubectl containerd runc etcd; do command -v $p || true; done
			find /opt/cni /var/lib/containerd /var/cache/keelson -type f 2>/dev/null || true`)
		if found != "" {
			t.Fatalf("%s is not bare:\n%s", n.Name, found)
		}
	}
	must(t, l.Provision(t.Context()))
	must(t, l.Check(t.Context()))

	requests := fixture.Must(l.Requests(t.Context()))
	for _, n := range []node{master, worker} {
		wanted := []string{"/pause/manifests/", "/kube-proxy/manifests/"}
		for _, artifact := range manifests.Artifacts(n.config(), runtime.GOARCH) {
			if artifact.Name != "acr-credential-provider" { // only for a node in the cloud
				wanted = append(wanted, artifact.URL)
			}
		}
		for _, url := range wanted {
			if !slices.ContainsFunc(requests, func(r web.Request) bool { return r.Client == n.Outbound && strings.Contains(r.URL, url) }) {
				t.Errorf("%s never asked for %s", n.Name, url)
			}
		}
	}
	if got := master.sh("findmnt -no LABEL /var/lib/etcddisk; ls /var/lib/etcddisk/member"); got != "etcd_disk\nsnap\nwal" {
		t.Errorf("etcd's data is not on its disk: %q", got)
	}
	if left := master.kubectl("get clusterroles,clusterrolebindings -o name"); strings.Contains(left, "head-start") {
		t.Errorf("the controllers' first rights are still there:\n%s", left)
	}
	master.sh("test -s /var/lib/keelson/etcd-founded")
	if got := master.sh("su - azureuser -c 'kubectl get nodes; kubectl -n kube-system logs -l k8s-app=kube-proxy'"); !strings.Contains(got, "control-plane") {
		t.Errorf("the admin's kubectl says: %s", got)
	}
}

func metrics(t *testing.T, l *lab.Lab, master, worker node) {
	eventually(t, func() error {
		top := fixture.Must(lab.Capture(fixture.Must(l.Kubectl(t.Context(), "top", "nodes"))))
		if said := top.Stdout + top.Stderr; !strings.Contains(said, master.Name) || !strings.Contains(said, worker.Name) || strings.Contains(said, "unknown") {
			return errors.New(said)
		}
		return nil
	})
}

func secondRun(t *testing.T, _ *lab.Lab, master, worker node) {
	for _, n := range []node{master, worker} {
		if changed := append(n.wantRestarts(), n.mustProvision("--dry-run")...); changed != nil {
			t.Errorf("%s: changed %q", n.Name, changed)
		}
		if last := n.sh("agent provision | tail -n 1"); !strings.HasSuffix(last, "changed: 0") {
			t.Errorf("%s: from the kept config: %s", n.Name, last)
		}
	}
}

func kubeletFlag(t *testing.T, l *lab.Lab, master, worker node) {
	want := []string{"file /etc/keelson/node.yaml", "file /etc/systemd/system/kubelet.service", "unit kubelet.service"}
	for _, n := range []node{master, worker} {
		n.edit(func(c *config.Node) { setFlag(&c.Kubelet.Flags, "--max-pods", "42") })
		if foretold, changed := n.mustProvision("--dry-run"), n.wantRestarts("kubelet"); !slices.Equal(changed, want) || !slices.Equal(foretold, want) {
			t.Errorf("%s: the dry run said %q and the run changed %q; want %q", n.Name, foretold, changed, want)
		}
		eventually(t, func() error {
			live, err := fixture.Must(l.Client(t.Context())).CoreV1().Nodes().Get(t.Context(), n.Name, metav1.GetOptions{})
			if err == nil && live.Status.Capacity.Pods().Value() != 42 {
				err = errors.New("the flag has no effect")
			}
			return err
		})
	}
}

func otherChanges(t *testing.T, l *lab.Lab, master, worker node) {
	// systemd and the kubelet both expand text in a command unless it is escaped.
	const awkward = `a "b" $HOME ${X} $(NAME) %n \n 'c' ; #`
	master.edit(func(c *config.Node) { setFlag(&c.ControlPlane.SchedulerFlags, "--leader-elect-resource-name", "other") })
	master.wantRestarts("kube-scheduler")
	master.edit(func(c *config.Node) {
		setFlag(&c.ControlPlane.ControllerManagerFlags, "--cluster-name", awkward)
		setFlag(&c.Kubelet.Flags, "--provider-id", awkward)
	})
	const leader = "get lease --namespace=kube-system kube-controller-manager --output=jsonpath={.spec.holderIdentity}"
	former := master.kubectl(leader)
	master.wantRestarts("kube-controller", "kubelet")
	if master.kubectl(leader) == former {
		t.Errorf("the new controller manager is left to wait for the lease of %s", former)
	}
	for _, program := range []string{"kube-controller", "kubelet"} {
		if args := master.sh("cat /proc/$(pgrep -x " + program + ")/cmdline"); !strings.Contains(args, "="+awkward+"\x00") {
			t.Errorf("%s got %q", program, args)
		}
	}

	worker.sh("echo '# by hand' >>/etc/containerd/config.toml")
	worker.wantRestarts("containerd")
	worker.sh("rm /opt/cni/bin/portmap; chmod 644 /var/lib/kubelet/bootstrap-token")
	if changed := worker.wantRestarts(); len(changed) != 2 {
		t.Errorf("changed %q", changed)
	}

	if wanted := worker.sh("systemctl show --property=Wants multi-user.target"); !strings.Contains(wanted, manifests.KubeletUnit) {
		t.Errorf("systemd does not know that the kubelet is enabled: %s", wanted)
	}
	undo := worker.edit(func(c *config.Node) { setFlag(&c.Kubelet.Flags, "--system-reserved", "memory=100Ti") })
	worker.wantFailure(failure.KubeletFailed.Exit, failure.KubeletFailed.ID, "Node Allocatable") // which it finds once it has called itself healthy
	undo()
	worker.mustProvision()

	worker.sh("nft delete table inet keelson")
	worker.wantRestarts("keelson-network")

	client := fixture.Must(l.Client(t.Context()))
	must(t, client.CoreV1().ServiceAccounts("kube-system").Delete(t.Context(), "coredns", metav1.DeleteOptions{}))
	if changed := master.wantRestarts(); !slices.Equal(changed, []string{"ServiceAccount kube-system/coredns"}) {
		t.Errorf("changed %q", changed)
	}
	// The pods' tokens went with the account.
	must(t, client.CoreV1().Pods("kube-system").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"}))
}

func openStream(t *testing.T, l *lab.Lab, master, _ node) {
	follow := fixture.Must(l.Kubectl(t.Context(), "logs", "--follow", "--namespace=kube-system", "daemonset/kube-proxy"))
	log := fixture.Must(follow.StdoutPipe())
	must(t, follow.Start())
	fixture.Must(log.Read(make([]byte, 1)))

	master.edit(func(c *config.Node) { setFlag(&c.ControlPlane.APIServerFlags, "--event-ttl", "2h") })
	since := master.sh("date +%s")
	master.mustProvision()
	if said := master.sh("journalctl --unit=containerd --since=@" + since); !strings.Contains(said, "Stop container") || strings.Contains(said, "Kill container") {
		t.Errorf("the old API server did not end within its grace period:\n%s", said)
	}
	_ = follow.Wait() // it has lost its server
}

func killedBeforeRestart(t *testing.T, _ *lab.Lab, _, worker node) {
	// The kubelet's config file is written before its token, where a pipe holds the run.
	worker.edit(func(c *config.Node) { c.Kubelet.Taints = []string{"example.test/new:PreferNoSchedule"} })
	worker.sh(`cd /var/lib/kubelet; mv bootstrap-token kept; mkfifo bootstrap-token
		agent provision --config ` + lab.ConfigPath + ` >/dev/null 2>&1 &
		timeout 60 sh -c 'until grep -q example.test/new config.yaml; do sleep 0.05; done'
		kill -9 $!; mv kept bootstrap-token`)
	if changed := worker.wantRestarts("kubelet"); !slices.Equal(changed, []string{"unit kubelet.service"}) {
		t.Errorf("changed %q", changed)
	}
}

func deletedNode(t *testing.T, l *lab.Lab, _, worker node) {
	nodes := fixture.Must(l.Client(t.Context())).CoreV1().Nodes()
	old := fixture.Must(nodes.Get(t.Context(), worker.Name, metav1.GetOptions{})).Spec.PodCIDR
	must(t, nodes.Delete(t.Context(), worker.Name, metav1.DeleteOptions{}))
	// Another node takes its range.
	fixture.Must(nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: corev1.NodeSpec{PodCIDR: old}}, metav1.CreateOptions{}))
	worker.mustProvision()
	must(t, nodes.Delete(t.Context(), "other", metav1.DeleteOptions{}))
	if now := fixture.Must(nodes.Get(t.Context(), worker.Name, metav1.GetOptions{})).Spec.PodCIDR; now == old {
		t.Errorf("the Node has %s again, so this shows nothing", old)
	}
	must(t, l.Check(t.Context()))
}

func killedReboot(t *testing.T, l *lab.Lab, master, worker node) {
	// As its container's first process, sleep ignores the signal to stop, and so holds the command up.
	master.kubectl(`run slow --image=` + lab.Busybox + ` --overrides='{"spec":{"nodeName":"` + worker.Name + `"}}' --command -- sleep 999`)
	master.kubectl("wait --for=condition=Ready --timeout=60s pod/slow")
	before := worker.bootID()
	worker.sh(`agent reboot >/dev/null 2>&1 &
		timeout 60 sh -c 'until [ "$(systemctl is-active kubelet)" = inactive ]; do sleep 0.05; done'
		sleep 1; [ "$(systemctl is-active kubelet)" = inactive ]
		kill -9 $!
		timeout 30 sh -c 'until systemctl is-active --quiet kubelet; do sleep 0.05; done'`)
	master.kubectl("delete pod slow --grace-period=1")
	must(t, l.Check(t.Context()))
	if worker.bootID() != before {
		t.Error("it has rebooted")
	}
}

func reboot(t *testing.T, l *lab.Lab, master, worker node) {
	for _, n := range []node{master, worker} {
		n.sh("systemctl disable " + manifests.BootUnit) // by themselves, not through the agent
	}
	must(t, errors.Join(master.Reboot(t.Context()), worker.Reboot(t.Context())))
	must(t, l.WaitReady(t.Context()))
	must(t, l.Check(t.Context()))
	for _, n := range []node{master, worker} {
		if changed := n.mustProvision(); !slices.Equal(changed, []string{"start at boot " + manifests.BootUnit, "systemd's view of the enabled units"}) {
			t.Errorf("%s: the reboot lost %q", n.Name, changed)
		}
	}
}

func reimage(t *testing.T, l *lab.Lab, master, worker node) {
	identity := func() string {
		return string(fixture.Must(fixture.Must(l.Client(t.Context())).CoreV1().Namespaces().Get(t.Context(), "kube-system", metav1.GetOptions{})).UID)
	}
	before := identity()
	must(t, errors.Join(master.Reimage(t.Context(), false), worker.Reimage(t.Context(), false)))
	master.sh("useradd --system someone") // so that etcd gets another user id than its files have
	must(t, l.Provision(t.Context()))
	must(t, l.Check(t.Context()))
	if identity() != before {
		t.Error("it is a new cluster")
	}
}
