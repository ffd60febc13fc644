//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// The names of examples/minimal.json's machines.
const (
	workersSet = "k8s-workers-15517140-vmss"
	extraVM    = "k8s-extra-15517140-"
)

// A scaling is a step of a test on a cluster that was deployed from a generated folder.
type scaling struct {
	*dayTwo
	api *kubernetes.Clientset
	// wrote and ran count Resource Manager's writes and extension runs before the step.
	wrote, ran int
}

// startScaling returns what runs a step. Each must leave so many Nodes, all Ready, and what a cloud controller had added.
func startScaling(t *testing.T, sets ...string) func(name string, nodes int, step func(scaling)) {
	l := labtest.Start(t)
	dir := labtest.Generate(t, "examples/minimal.json", sets...)
	must(t, l.Deploy(t.Context(), dir))
	must(t, l.Provision(t.Context()))
	must(t, l.ExposeService(t.Context()))
	return func(name string, nodes int, step func(scaling)) {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			s := scaling{dayTwoOn(t, l, dir), fixture.Must(l.Client(ctx)), len(fixture.Must(l.Writes(ctx))), len(fixture.Must(l.ExtensionRuns(ctx)))}
			step(s)
			s.requireReady(nodes)
			must(t, l.CheckService(ctx))
			if _, err := os.Stat(filepath.Join(dir, "scaling.json")); err == nil {
				t.Error("the journal is still there")
			}
		})
	}
}

func (s scaling) want(what string, got []string, want ...string) {
	s.t.Helper()
	if !slices.Equal(got, want) {
		s.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// writes returns the step's so far, as "VERB name", without deployments and the storage accounts, which hold the agents and the model's tag.
func (s scaling) writes() (list []string) {
	for _, w := range fixture.Must(s.lab.Writes(s.t.Context()))[s.wrote:] {
		if !strings.Contains(w.ID, "/storageAccounts/") && !strings.Contains(w.ID, "/deployments/") {
			list = append(list, w.Verb+" "+path.Base(w.ID))
		}
	}
	return list
}

func (s scaling) runs() []string { return fixture.Must(s.lab.ExtensionRuns(s.t.Context()))[s.ran:] }

// resources returns the names in the group that have a text, with each OS disk as "VM_os".
func (s scaling) resources(text string) (names []string) {
	for next := labGroupID + "/resources?api-version=2022-09-01"; next != ""; {
		var page struct {
			Value    []struct{ Name string }
			NextLink string
		}
		must(s.t, json.Unmarshal(fixture.Must(s.lab.Call(s.t.Context(), http.MethodGet, next, "")), &page))
		for _, r := range page.Value {
			if vm, _, disk := strings.Cut(r.Name, "_"); disk && strings.Contains(vm, text) {
				names = append(names, vm+"_os")
			} else if strings.Contains(r.Name, text) && !strings.Contains(r.Name, "/") {
				names = append(names, r.Name)
			}
		}
		if next = ""; page.NextLink != "" {
			_, rest, _ := strings.Cut(page.NextLink, "/subscriptions/")
			next = "/subscriptions/" + rest
		}
	}
	slices.Sort(names)
	return names
}

// counts returns the saved model's pools, as "name=count".
func (s scaling) counts() (list []string) {
	var model struct {
		Properties struct {
			AgentPoolProfiles []struct {
				Name  string
				Count int
			}
		}
	}
	must(s.t, json.Unmarshal(fixture.Must(os.ReadFile(s.savedModel())), &model))
	for _, pool := range model.Properties.AgentPoolProfiles {
		list = append(list, fmt.Sprint(pool.Name, "=", pool.Count))
	}
	return list
}

func (s scaling) tokens() (pools []string) {
	for _, secret := range fixture.Must(s.api.CoreV1().Secrets("kube-system").List(s.t.Context(), metav1.ListOptions{FieldSelector: "type=bootstrap.kubernetes.io/token"})).Items {
		group := string(secret.Data["auth-extra-groups"])
		pools = append(pools, group[strings.LastIndex(group, ":")+1:])
	}
	slices.Sort(pools)
	return pools
}

func (s scaling) poolFile(text string) string {
	file := filepath.Join(s.t.TempDir(), "pool.json")
	must(s.t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// undisturbed runs a command, and checks that it restarts nothing on the masters.
func (s scaling) undisturbed(command string, args ...string) {
	all := masters(s.t, s.lab)
	before := together(all, node.processes)
	s.mustLive(scaleTime, command, args...)
	if after := together(all, node.processes); !slices.EqualFunc(before, after, maps.Equal) {
		s.t.Errorf("the masters' processes were %v, and are %v", before, after)
	}
}

// pin puts a pod on a node, under a budget that lets it go nowhere, and returns what lifts the budget.
func (s scaling) pin(on string) (lift func()) {
	ctx, labels := s.t.Context(), map[string]string{"app": "ledger"}
	budgets := s.api.PolicyV1().PodDisruptionBudgets("default")
	fixture.Must(s.api.CoreV1().Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "ledger", Labels: labels}, Spec: corev1.PodSpec{
		NodeName: on, TerminationGracePeriodSeconds: new(int64(1)), Containers: []corev1.Container{{Name: "main", Image: lab.Busybox, Command: []string{"sleep", "3600"}}},
	}}, metav1.CreateOptions{}))
	fixture.Must(budgets.Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "keep-ledger"}, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, MinAvailable: new(intstr.FromInt(1)),
	}}, metav1.CreateOptions{}))
	eventually(s.t, func() error {
		if fixture.Must(budgets.Get(ctx, "keep-ledger", metav1.GetOptions{})).Status.CurrentHealthy != 1 {
			return fmt.Errorf("the pod on %s is not healthy", on)
		}
		return nil
	})
	return func() { must(s.t, budgets.Delete(ctx, "keep-ledger", metav1.DeleteOptions{})) }
}

// replaces checks that a command gives a host a blank OS disk, and leaves it its address and its first data disk.
func (s scaling) replaces(name string, command func()) {
	const disk = "blkid -s UUID -o value /dev/disk/azure/scsi1/lun0"
	before := nodeOf(s.t, s.lab, name)
	uuid := before.sh("touch /root/old; " + disk + " || { mkfs.ext4 -q /dev/disk/azure/scsi1/lun0; " + disk + "; }")
	command()
	after := nodeOf(s.t, s.lab, name)
	s.want("the address, the data disk and the old OS disk's file", []string{after.Address.String(), after.sh(disk), after.sh("ls /root/old 2>/dev/null || true")}, before.Address.String(), uuid, "")
	s.want("set aside by etcd", strings.Fields(after.sh("ls -d /var/lib/etcddisk/aside-* 2>/dev/null || true")))
}

func TestPoolsAreScaledAddedAndRemovedAndNodesReplaced(t *testing.T) {
	step := startScaling(t)
	step("a scale set grows", 3, func(s scaling) {
		s.live(scaleTime, "scale", "-c", "400").require(s.t, 2, "has room for 256 nodes")
		s.mustLive(scaleTime, "scale", "-c", "2", "--dry-run").require(s.t, 0, "would go from 1 to 2")
		s.want("writes before", s.writes())
		s.mustLive(scaleTime, "scale", "-l", "westus2", "--new-node-count", "2", "--node-pool", "workers", "--apiserver", "minimal.westus2.cloudapp.azure.com")
		s.want("writes", s.writes(), "PATCH "+workersSet)
		s.want("counts", s.counts(), "workers=2")
	})
	step("a pool of single VMs is added", 5, func(s scaling) {
		s.undisturbed("addpool", "-p", s.poolFile(`{"name": "extra", "count": 2, "vmSize": "Standard_D2s_v3", "availabilityProfile": "AvailabilitySet", "diskSizesGB": [8]}`))
		s.want("extensions", slices.Sorted(slices.Values(s.runs())), extraVM+"0", extraVM+"1", "k8s-master-15517140-0")
		s.want("tokens", s.tokens(), "extra", "workers")
		s.want("counts", s.counts(), "workers=2", "extra=2")
	})
	step("it shrinks once the budget allows", 4, func(s scaling) {
		lift := s.pin(extraVM + "1")
		s.live(scaleTime, "scale", "--node-pool", "extra", "-c", "1", "--cordon-drain-timeout", "6s").require(s.t, 242, "default/keep-ledger")
		s.want("writes of a blocked drain", s.writes())
		s.requireReady(5)
		lift()
		s.mustLive(scaleTime, "scale", "--node-pool", "extra", "-c", "1")
		s.want("left", s.resources("extra"), "extra-availabilitySet-15517140", extraVM+"0", extraVM+"0-datadisk0", extraVM+"0_os", extraVM+"nic-0")
		s.want("counts", s.counts(), "workers=2", "extra=1")
	})
	step("the first pool is removed", 2, func(s scaling) {
		s.live(scaleTime, "removepool", "--node-pool", "workers").require(s.t, 2, "--yes")
		s.undisturbed("removepool", "--node-pool", "workers", "--yes")
		s.want("extensions", s.runs(), "k8s-master-15517140-0")
		s.want("left", s.resources("workers"))
		s.want("tokens", s.tokens(), "extra")
		s.want("counts", s.counts(), "extra=1")
	})
	step("a worker is replaced", 2, func(s scaling) {
		fixture.Must(s.api.CoreV1().Nodes().Patch(s.t.Context(), extraVM+"0", "application/merge-patch+json", []byte(`{"metadata":{"labels":{"rack":"7"}}}`), metav1.PatchOptions{}))
		s.replaces(extraVM+"0", func() { s.mustLive(scaleTime, "replace-node", "--node", extraVM+"0") })
		s.want("label", []string{s.requireReady(2)[0].Labels["rack"]}, "7")
		s.want("left", s.resources(extraVM), extraVM+"0", extraVM+"0-datadisk0", extraVM+"0_os", extraVM+"nic-0")
	})
	step("the lone master is replaced", 2, func(s scaling) {
		master := nodeOf(s.t, s.lab, "master").Name
		fixture.Must(s.api.CoreV1().ConfigMaps("default").Create(s.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "precious"}}, metav1.CreateOptions{}))
		s.live(scaleTime, "replace-node", "--node", master).require(s.t, 243, "the only master", "--force")
		s.want("writes of the refusal", s.writes())
		s.replaces(master, func() { s.mustLive(scaleTime, "replace-node", "--node", master, "--force") })
		fixture.Must(fixture.Must(s.lab.Client(s.t.Context())).CoreV1().ConfigMaps("default").Get(s.t.Context(), "precious", metav1.GetOptions{}))
		if labtest.Soak() {
			must(s.t, s.lab.Check(s.t.Context()))
		}
	})
}

func TestOneOfThreeMastersIsReplacedWhileTheAPIServes(t *testing.T) {
	needSoak(t)
	step := startScaling(t, "--set", "masterProfile.count=3,agentPoolProfiles[0].count=0,agentPoolProfiles[0].availabilityProfile=AvailabilitySet")
	step("not while another is down", 3, func(s scaling) {
		all := masters(s.t, s.lab)
		all[2].sh("systemctl stop etcd")
		defer all[2].sh("systemctl start etcd")
		s.live(scaleTime, "replace-node", "--node", all[1].Name).require(s.t, 243, "no word from "+all[2].Name)
		s.want("writes", s.writes())
	})
	step("by a command that is killed once the VM is gone", 3, func(s scaling) {
		cluster, w, master := wantWhole(s.t, s.lab), newWriter(s.t, s.lab), masters(s.t, s.lab)[1].Name
		s.replaces(master, func() {
			first := s.start(scaleTime, s.liveArgs("replace-node", "--node", master)...)
			first.await("delete " + master + "_")
			first.kill()
			s.mustLive(scaleTime, "replace-node", "--node", master)
		})
		s.want("the etcd cluster", []string{wantWhole(s.t, s.lab)}, cluster)
		s.want("left", s.resources(master), master, master+"-etcddisk", master+"_os")
		w.wantNoneLost(s.t)
	})
	step("an empty pool of single VMs grows, by a command that is killed", 4, func(s scaling) {
		first := s.start(scaleTime, s.liveArgs("scale", "-c", "1")...)
		first.await("extensions")
		first.kill()
		s.mustLive(scaleTime, "scale", "-c", "1").require(s.t, 0, "added, and Ready")
		s.want("extensions", s.runs(), "k8s-workers-15517140-0")
		s.want("counts", s.counts(), "workers=1")
	})
	step("and is removed", 3, func(s scaling) {
		s.mustLive(scaleTime, "removepool", "--node-pool", "workers", "--yes")
		s.want("left", s.resources("workers"))
		s.want("tokens", s.tokens())
	})
}

func TestScaleSetsAreScaledAndReimaged(t *testing.T) {
	needSoak(t)
	step := startScaling(t, "--set", "masterProfile.count=3,masterProfile.availabilityProfile=VirtualMachineScaleSets,agentPoolProfiles[0].count=0")
	step("a master keeps its disk", 3, func(s scaling) {
		cluster, w, master := wantWhole(s.t, s.lab), newWriter(s.t, s.lab), masters(s.t, s.lab)[1].Name
		s.replaces(master, func() { s.mustLive(scaleTime, "replace-node", "--node", master) })
		s.want("the etcd cluster", []string{wantWhole(s.t, s.lab)}, cluster)
		w.wantNoneLost(s.t)
	})
	step("a pool is added beside one that an autoscaler has grown", 5, func(s scaling) {
		fixture.Must(s.lab.Call(s.t.Context(), http.MethodPatch, labGroupID+"/providers/Microsoft.Compute/virtualMachineScaleSets/"+workersSet+"?api-version=2024-03-01", `{"sku":{"capacity":1}}`))
		s.undisturbed("addpool", "-p", s.poolFile(`{"name": "extra", "count": 1, "vmSize": "Standard_D2s_v3", "diskSizesGB": [8]}`))
		s.want("counts", s.counts(), "workers=1", "extra=1")
	})
	step("a worker is reimaged", 5, func(s scaling) {
		worker := nodeOf(s.t, s.lab, "extra").Name
		s.replaces(worker, func() { s.mustLive(scaleTime, "replace-node", "--node", worker) })
		s.want("extensions", s.runs(), worker)
	})
	step("a scale set goes to zero", 4, func(s scaling) {
		s.mustLive(scaleTime, "scale", "--node-pool", "workers", "-c", "0")
		s.want("counts", s.counts(), "workers=0", "extra=1")
	})
}
