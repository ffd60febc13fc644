//go:build linux

package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/azure"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

// scaleSet is three scale-set masters and a worker, written to all the while.
type scaleSet struct {
	*lab.Lab
	dir    string
	writer *writer
}

// TestScaleSetMasters puts one cluster through what Azure does to machines. Each part
// builds on the one before, and ends with every acknowledged write still there.
func TestScaleSetMasters(t *testing.T) {
	s := &scaleSet{Lab: labtest.Start(t), dir: labtest.Generate(t, "examples/minimal.json", "--set",
		"masterProfile.count=3,masterProfile.availabilityProfile=VirtualMachineScaleSets,"+kubernetesConfig+"kubeletConfig.--max-pods=250,"+
			kubernetesConfig+"etcdSnapshots.keepLocal=2,"+kubernetesConfig+"etcdSnapshots.keepInContainer=2")}
	if !t.Run("they come up while Azure misbehaves", s.comeUp) {
		return
	}
	s.writer = newWriter(t, s.Lab)
	for _, part := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a master that fails its change stops the others, and a change that reaches all at once keeps the API up", s.changes},
		{"a blank master that is cut off founds nothing, and joins once the cut heals", s.cutOff},
		{"a replaced instance joins, though its runs are killed", s.replaced},
		{"a master with a new address mends it at boot", s.moved},
		{"snapshots are kept here and in the container", s.snapshots},
		{"all three replaced found nothing, and the container's snapshot restores them", s.allReplaced},
		{"a serving cluster is rolled back from all three at once", s.rolledBack},
		{"and from one that does not lead, whose peers then join", s.rolledBackFromOne},
	} {
		if !t.Run(part.name, func(t *testing.T) {
			part.run(t)
			wantWhole(t, s.Lab)
			s.writer.wantNoneLost(t)
		}) {
			return
		}
	}
	must(t, s.Check(t.Context()))
}

func (s *scaleSet) comeUp(t *testing.T) {
	must(t, s.Misbehave(t.Context(),
		azure.Habit{Kind: azure.Updating, Service: azure.Metadata, Requests: 2},
		azure.Habit{Kind: azure.EmptyNetwork, Requests: 2},
		azure.Habit{Kind: azure.RoleMissing, Service: azure.ResourceManager, Requests: 4},
		azure.Habit{Kind: azure.RoleMissing, Service: azure.Storage, Requests: 2},
		azure.Habit{Kind: azure.Throttled, Service: azure.ResourceManager, Requests: 3, RetryAfter: 2 * time.Second},
		azure.Habit{Kind: azure.ShortListing, Requests: 3}))
	must(t, s.Deploy(t.Context(), s.dir, lab.Crowded("master")))
	must(t, s.Provision(t.Context()))
	wantWhole(t, s.Lab)
	if labtest.Soak() { // the last part is followed by a check too
		must(t, s.Check(t.Context()))
	}

	tally := fixture.Must(s.Tally(t.Context()))
	if len(tally.Shown) != 5 || tally.Early > 0 {
		t.Errorf("Azure's habits: %+v", tally)
	}
	// Resource Manager's limits are the subscription's, and a pool may have a thousand machines.
	for _, h := range fixture.Must(s.Hosts(t.Context())) {
		if calls := tally.Calls[h.Name]; (calls > 0) != (h.Role == layout.Master) {
			t.Errorf("%s has called Resource Manager %d times", h.Name, calls)
		}
	}
	for _, n := range masters(t, s.Lab) {
		held, _ := strconv.Atoi(n.sh("ip -o -4 address show eth0 | wc -l"))
		t.Logf("%s: instance %d at %s, one of %d addresses", n.sh("hostname"), n.VM.Instance, n.Address, held)
		if held <= 250 {
			t.Errorf("%s carries only %d addresses", n.Name, held)
		}
		live := fixture.Must(fixture.Must(s.Client(t.Context())).CoreV1().Nodes().Get(t.Context(), n.Name, metav1.GetOptions{}))
		if live.Spec.ProviderID != "azure://"+n.VM.ResourceID {
			t.Errorf("%s has the provider id %q", n.Name, live.Spec.ProviderID)
		}
		before := len(fixture.Must(s.Requests(t.Context())))
		if out := n.agent("provision").Stdout + n.agent("provision", "--dry-run").Stdout; !strings.Contains(out, "changed: 0") || !strings.Contains(out, "would change: 0") {
			t.Errorf("a second run:\n%s", out)
		}
		for _, r := range fixture.Must(s.Requests(t.Context()))[before:] {
			if !strings.HasPrefix(r.URL, azure.MetadataURL) {
				t.Errorf("a run that changes nothing asked for %s", r.URL)
			}
		}
	}
}

// redeploy changes the model, and runs the new extension on all masters at once.
func (s *scaleSet) redeploy(t *testing.T, settings ...string) (dir string, results []lab.Result) {
	dir = labtest.Generate(t, s.dir+"/apimodel.json", setEach(kubernetesConfig, settings...)...)
	must(t, s.Deploy(t.Context(), dir))
	return dir, together(masters(t, s.Lab), node.extension)
}

// changes takes back a change that failed. A soak run then makes one that restarts every master.
func (s *scaleSet) changes(t *testing.T) {
	s.writer.wantNoneLost(t)
	s.failedChange(t)
	_, results := s.redeploy(t)
	wantSuccess(t, results...)
	if labtest.Soak() {
		s.rollingChange(t)
	}
}

func (s *scaleSet) rollingChange(t *testing.T) {
	before := together(masters(t, s.Lab), node.processes)
	dir, results := s.redeploy(t, "apiServerConfig.--event-ttl=2h", "etcdStorageLimitGB=4")
	wantSuccess(t, results...)
	for i, after := range together(masters(t, s.Lab), node.processes) {
		if after["etcd"] == before[i]["etcd"] || after["kube-apiserver"] == before[i]["kube-apiserver"] {
			t.Errorf("master %d was not restarted", i)
		}
	}
	s.writer.wantAllServed(t)
	keep(t, dir, s.dir)
}

func (s *scaleSet) failedChange(t *testing.T) {
	_, results := s.redeploy(t, "apiServerConfig.--event-ttl=soon")
	var exits []int
	for i, n := range masters(t, s.Lab) {
		exits = append(exits, results[i].ExitCode)
		written := n.sh("grep -c event-ttl=soon /etc/kubernetes/manifests/kube-apiserver.yaml || true") != "0"
		if results[i].ExitCode == 210 && (written || !strings.Contains(results[i].Stderr, `invalid argument "soon"`)) {
			t.Errorf("%s began its change, or does not say why not:\n%s", n.Name, results[i].Stderr)
		}
	}
	if slices.Sort(exits); !slices.Equal(exits, []int{30, 210, 210}) {
		t.Fatalf("exits %v: %+v", exits, results)
	}
}

func (s *scaleSet) cutOff(t *testing.T) {
	all := masters(t, s.Lab)
	n := all[0]
	admin := fixture.Must(s.Client(t.Context()))
	labtest.AwaitNode(t, admin, n.Name, true)
	must(t, s.Cut(t.Context(), n.Host, all[1].Host, all[2].Host))
	labtest.AwaitNode(t, admin, n.Name, true) // the lab's client leaves a master that has no quorum
	must(t, n.Reimage(t.Context(), true))
	done := make(chan lab.Result)
	go func() { done <- n.extension() }()
	n.awaitLog(all[2].Address.String() + " is silent")
	n.awaitLog(all[1].Address.String() + " is silent")
	time.Sleep(5 * time.Second) // time enough to do the wrong thing
	if !n.isBlank() {
		t.Error("it founded a cluster")
	}
	must(t, s.Heal(t.Context(), n.Host))
	wantSuccess(t, <-done)
}

func (s *scaleSet) replaced(t *testing.T) {
	old := masters(t, s.Lab)[1]
	must(t, s.DeleteInstance(t.Context(), old.Host))
	labtest.AwaitNode(t, fixture.Must(s.Client(t.Context())), old.Name, false)
	survivor := masters(t, s.Lab)[0].Name
	must(t, fixture.Must(s.Kubectl(t.Context(), "get", "node", survivor)).Run())
	for _, balancer := range []lab.Balancer{lab.InternalBalancer, lab.PublicBalancer} {
		labtest.AwaitNode(t, kubernetes.NewForConfigOrDie(fixture.Must(s.Through(t.Context(), balancer))), survivor, true)
	}
	n := node{fixture.Must(s.AddInstance(t.Context(), "master", lab.Instance{ID: lab.NewID})), t}
	// Each run is killed as soon as it has logged one more change, so it may be amid the next.
	const changes = `grep -os '"did":"[^"]*' ` + provisionLog
	args, done := n.Provision, ""
	for kills := 0; ; kills++ {
		killer := n.Command(t.Context(), "sh", "-c",
			`until [ "$(`+changes+`)" != "$0" ]; do sleep 0.02; done; kill -9 $(pgrep -xf '[a-z/]*agent provision.*')`, done)
		must(t, killer.Start())
		r := fixture.Must(n.Run(t.Context(), args...))
		_, _ = killer.Cancel(), killer.Wait()
		args, done = []string{"agent", "provision", "--timeout=3m"}, n.sh(changes+" || true")
		if r.ExitCode == 128+9 || r.ExitCode == failure.Killed.Exit { // the second is the extension's word for it
			continue
		}
		wantSuccess(t, r)
		if t.Logf("%d runs were killed, after:\n%s", kills, done); kills < 2 || !strings.Contains(done, "remove the member "+old.Name) {
			t.Error("that is too few, or the old member was not removed")
		}
		return
	}
}

func (s *scaleSet) moved(t *testing.T) {
	n := masters(t, s.Lab)[0]
	must(t, s.Readdress(t.Context(), n.Host, netip.Addr{}))
	must(t, s.WaitReady(t.Context(), n.Host))
	n.awaitLog("update the address")
	eventually(t, func() error {
		if state := n.sh("systemctl show --value -p ActiveState -p Result " + manifests.BootUnit); state != "success\ninactive" {
			return fmt.Errorf("the run at boot: %s", state)
		}
		return nil
	})
}

func (s *scaleSet) containerSnapshots(t *testing.T) (names []string) {
	for _, blob := range fixture.Must(s.Blobs(t.Context())) {
		if name, ok := strings.CutPrefix(blob.Name, "snapshots/"); ok {
			names = append(names, name)
		}
	}
	return names
}

func (s *scaleSet) snapshots(t *testing.T) {
	all := masters(t, s.Lab)
	for _, n := range all {
		n.sh("systemctl is-active " + manifests.SnapshotTimer + "; systemctl start " + manifests.SnapshotUnit)
	}
	if names := s.containerSnapshots(t); len(names) != 1 {
		t.Errorf("one round of the schedule left %q", names)
	}
	n := all[0]
	n.sh("touch " + etcd.SnapshotFolder + "/mine.db; for i in 1 2 3; do sleep 1; agent etcd snapshot; done")
	if local, kept := strings.Fields(n.sh("ls "+etcd.SnapshotFolder)), s.containerSnapshots(t); !slices.Equal(local, append(kept, "mine.db")) || len(kept) != 2 {
		t.Errorf("here: %q; in the container: %q", local, kept)
	}

	n.sh("agent etcd snapshot /root/whole.db; head -c -512 /root/whole.db >/root/short.db")
	if r := n.agent("etcd", "restore", "/root/short.db"); r.ExitCode != 209 || !strings.Contains(r.Stderr, "snapshot-invalid") {
		t.Errorf("a snapshot that is cut short: %+v", r)
	}
}

func (s *scaleSet) allReplaced(t *testing.T) {
	s.writer.stop()
	old := masters(t, s.Lab)
	_, revision := s.writer.stored(t)
	old[0].sh("agent etcd snapshot")
	for i, n := range old {
		must(t, s.DeleteInstance(t.Context(), n.Host))
		// One takes the id, and so the name, of the master before it.
		fixture.Must(s.AddInstance(t.Context(), "master", lab.Instance{ID: []int{lab.NewID, n.VM.Instance, lab.NewID}[i]}))
	}
	all := masters(t, s.Lab)
	for i, r := range together(all, node.extension) {
		if r.ExitCode != 208 || !strings.Contains(r.Stderr, "agent etcd restore") || !all[i].isBlank() {
			t.Fatalf("%s: exit %d:\n%s%s", all[i].Name, r.ExitCode, r.Stdout, r.Stderr)
		}
	}
	wantSuccess(t, all[2].agent("etcd", "restore", "latest"))
	wantSuccess(t, together(all[:2], func(n node) lab.Result { return n.agent("provision") })...)
	s.wantRevisionPast(t, revision)
	s.writer.start()
}

func (s *scaleSet) rolledBack(t *testing.T) {
	s.writer.stop()
	all := masters(t, s.Lab)
	all[0].sh("agent etcd snapshot; kubectl --kubeconfig " + manifests.KubeconfigFile("admin") + " delete configmap write-1 write-2")
	_, revision := s.writer.stored(t)
	wantSuccess(t, together(all, func(n node) lab.Result { return n.agent("etcd", "restore", "latest") })...)
	for _, n := range all {
		n.sh("ls " + etcd.DataFolder + "/aside-*/member/snap/db")
	}
	s.wantRevisionPast(t, revision)
	s.writer.start()
}

func (s *scaleSet) rolledBackFromOne(t *testing.T) {
	s.writer.stop()
	all := masters(t, s.Lab)
	// Removing the others then costs an election.
	leads := func(n node) bool {
		return strings.Contains(n.sh("agent etcd members | grep '^"+n.Name+" '"), " leader ")
	}
	if leads(all[0]) {
		all[0], all[1] = all[1], all[0]
	}
	all[0].sh("agent etcd snapshot")
	wantSuccess(t, all[0].agent("etcd", "restore", "latest"))
	missesThem := func(w plan.Failure) bool {
		return w.ID == failure.EtcdMemberDown.ID && strings.Contains(w.Evidence, "only 1 of the 3 masters")
	}
	if r := all[0].diagnose(); !slices.ContainsFunc(r.Warnings, missesThem) {
		t.Errorf("the diagnosis does not warn of the other masters:\n%s", r.Text())
	}
	wantSuccess(t, together(all[1:], func(n node) lab.Result {
		// A removed member's etcd starts again and again, and each time runs for a moment.
		n.sh("timeout 10 sh -c 'until systemctl --quiet is-active etcd; do :; done' || true")
		return n.agent("provision")
	})...)
	s.writer.start()
}

// wantRevisionPast checks that a watcher from before a restore is told to list afresh.
func (s *scaleSet) wantRevisionPast(t *testing.T, old string) {
	t.Helper()
	if _, now := s.writer.stored(t); fixture.Must(strconv.Atoi(now)) <= fixture.Must(strconv.Atoi(old)) {
		t.Errorf("the revision went from %s to %s", old, now)
	}
	out := masters(t, s.Lab)[0].etcdctl("get x --rev " + old + " 2>&1 || true")
	if !strings.Contains(out, "has been compacted") {
		t.Errorf("reading at the old revision: %s", out)
	}
}

// keep makes a part's saved model the one that later parts start from.
func keep(t *testing.T, from, to string) {
	must(t, os.WriteFile(to+"/apimodel.json", fixture.Must(os.ReadFile(from+"/apimodel.json")), 0o600))
}
