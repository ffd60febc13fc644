//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/agent/etcd"
	"keelson/agent/plan"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

// TestPrefetchAndReset follows machines before they are nodes, and after. Each part builds on the one before.
func TestPrefetchAndReset(t *testing.T) {
	l, count := labtest.Start(t), 1
	if labtest.Soak() {
		count = 3
	}
	must(t, l.Boot(t.Context(), labtest.Generate(t, "examples/minimal.json", "--set", fmt.Sprint("masterProfile.count=", count)), lab.Bare("workers")))
	must(t, l.Provision(t.Context(), fixture.Must(l.Hosts(t.Context()))[:count]...))
	for _, part := range []struct {
		name string
		run  func(t *testing.T, l *lab.Lab, worker node)
	}{
		{"a bare host is baked from a bundle, and joins with every publisher off", bakeFromBundle},
		{"a worker leaves nothing of the cluster, and joins again", resetWorker},
		{"masters leave one by one, and the last keeps the cluster's data", resetMasters},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.run(t, l, nodeOf(t, l, "workers")) }) {
			return
		}
	}
}

// succeeds runs a command of the agent's that reports a result.
func (n node) succeeds(args ...string) plan.Result {
	n.t.Helper()
	run := n.agent(append(args, "--output=json", "--timeout=2m")...)
	var result plan.Result
	if err := json.Unmarshal([]byte(run.Stdout), &result); err != nil || run.ExitCode != 0 {
		n.t.Fatalf("%s: agent %q: exit %d, %v, %+v\n%s", n.Name, args, run.ExitCode, err, result.Failure, run.Stderr)
	}
	n.t.Logf("%s: agent %s: %d changes in %.1f s; %+v", n.Name, args[0], result.Changed, result.Seconds, result.Warnings)
	return result
}

// wantNoNode checks that nothing runs, starts at boot, routes or holds a secret of a config's.
func (n node) wantNoNode(c *config.Node) {
	n.t.Helper()
	patterns := []string{"BEGIN [A-Z ]*PRIVATE KEY", plantedSecret}
	if c.ControlPlane != nil {
		patterns = append(patterns, c.ControlPlane.Pools[0].BootstrapToken.Reveal())
	} else {
		patterns = append(patterns, c.BootstrapToken.Reveal())
	}
	left := n.sh(`grep -rlIs -e '` + strings.Join(patterns, "' -e '") + `' /etc /home /root /opt /run/keelson /var/lib/keelson /var/lib/kubelet /var/log |
			grep -v -e ^/etc/ssh/ -e ^` + lab.ConfigPath + `$ || true
		pgrep -l 'kube|containerd|etcd|coredns|pause|^agent$' || true
		find /etc/systemd/system /etc/keelson /etc/kubernetes /etc/cni /var/lib/kubelet ! -type d 2>/dev/null | grep -E 'keelson|kube|containerd|cni|etcd\.' | grep -v -e /certs/ca.crt$ -e /acr-credential-provider$ || true
		find /var/lib/containerd -maxdepth 2 -name uuid
		nft list ruleset | grep -E 'KUBE|CNI|keelson|kube-proxy' || true
		ip -brief link | grep -E '^(cbr0|cni0|veth)' || true`)
	if left != "" {
		n.t.Errorf("%s still has:\n%s", n.Name, left)
	}
}

func bakeFromBundle(t *testing.T, l *lab.Lab, worker node) {
	const bundle = "/var/tmp/offline.zip"
	worker.sh("agent prefetch --config " + lab.ConfigPath + " --describe >/run/prefetch.yaml")
	t.Log(worker.sh("setpriv --reuid=65534 --regid=65534 --clear-groups agent prefetch --config /run/prefetch.yaml --timeout 1m --write-bundle " + bundle))
	must(t, l.SetFault(t.Context(), "https://", web.NotFound))
	defer func() { must(t, l.SetFault(t.Context(), "https://", web.Healthy)) }()

	if run := worker.agent("prefetch", "--bundle", bundle, "--kubernetes", "1.33.4"); run.ExitCode != 31 || !strings.Contains(run.Stderr, "bundle-incomplete") {
		t.Errorf("another version's prefetch ended with %+v", run)
	}
	worker.sh("printf 'proxy: {https: \"http://me:" + plantedSecret + "@proxy.lab.test:3128\"}\n' >>/run/prefetch.yaml")
	worker.succeeds("prefetch", "--bundle", bundle, "--config", "/run/prefetch.yaml")
	worker.wantNoNode(worker.config())
	if run := worker.agent("status"); !strings.Contains(run.Stdout, "unprovisioned") {
		t.Errorf("a baked machine's status is %+v", run)
	}

	worker.mustProvision()
	before := worker.processes()
	if result := worker.succeeds("prefetch", "--bundle", bundle); result.Changed != 0 || worker.processes()["containerd"] != before["containerd"] {
		t.Errorf("on a node, a prefetch changed %d resources, or restarted containerd", result.Changed)
	}
	worker.sh("rm " + bundle)
}

func resetWorker(t *testing.T, l *lab.Lab, worker node) {
	master := nodeOf(t, l, "master")
	must(t, l.Check(t.Context()))
	const volume = "/var/lib/kubelet/pods/gone/volumes/a disk"
	worker.sh("mkdir -p /srv/disk '" + volume + "'; echo precious >/srv/disk/data; mount --bind /srv/disk '" + volume + "'")

	if run := worker.agent("reset"); run.ExitCode != 2 || !strings.Contains(run.Stderr, "not-confirmed") {
		t.Errorf("without a terminal it ended with %+v", run)
	}
	// script gives the command a terminal.
	if said := worker.sh("echo yes | script --quiet --return --command 'agent reset' /dev/null || echo exit $?"); !strings.Contains(said, "Type the node's name") || !strings.HasSuffix(said, "exit 2") {
		t.Errorf("at a wrong answer it said:\n%s", said)
	}
	if said := worker.sh("agent reset --dry-run"); !strings.Contains(said, "unit kubelet.service: stop") || len(worker.mustProvision()) > 0 {
		t.Errorf("the node has changed, or the dry run said:\n%s", said)
	}
	said := worker.sh("echo " + worker.Name + " | script --quiet --return --command 'agent reset' /dev/null")
	if t.Log(said); !strings.Contains(said, "kubectl delete node "+worker.Name) {
		t.Error("it did not say what is left to do")
	}
	worker.wantNoNode(worker.config())
	if kept := worker.sh("cat /srv/disk/data"); kept != "precious" {
		t.Errorf("the volume has %q", kept)
	}
	if state := master.kubectl("get node " + worker.Name + " --no-headers"); !strings.Contains(state, "NotReady") {
		t.Errorf("the Node is %s", state)
	}
	if again := worker.succeeds("reset", "--yes"); again.Changed != 0 {
		t.Errorf("a second reset changed %d resources", again.Changed)
	}
	worker.mustProvision()
	worker.wantHealthy()
}

func resetMasters(t *testing.T, l *lab.Lab, _ node) {
	all := masters(t, l)
	last := all[0]
	last.kubectl("create configmap precious")
	if len(all) > 1 {
		all[1].sh("systemctl stop etcd")
		if run := all[2].agent("reset", "--yes"); run.ExitCode != 251 || all[2].sh("systemctl is-active kubelet") != "active" {
			t.Errorf("with another member down, a reset ended with %+v", run)
		}
		all[1].sh("systemctl start etcd")
		wantWhole(t, l)
	}
	for i, n := range slices.Backward(all) {
		n.succeeds("reset", "--yes")
		if n.wantNoNode(n.config()); i == 0 {
			break
		}
		roster := last.roster()
		if aside := n.sh("ls -d " + etcd.DataFolder + "/aside-*/member/wal"); len(roster.Members) != i || aside == "" || !n.isBlank() {
			t.Errorf("etcd has %+v, and %s has set aside %q", roster.Members, n.Name, aside)
		}
		if nodes := last.kubectl("get nodes"); strings.Contains(nodes, n.Name) {
			t.Errorf("the cluster has:\n%s", nodes)
		}
	}
	for _, n := range all {
		n.mustProvision()
	}
	wantWhole(t, l)
	last.kubectl("get configmap precious")

	doomed := all[len(all)-1]
	doomed.succeeds("reset", "--yes", "--delete-etcd-data")
	if left := doomed.sh("findmnt " + etcd.DataFolder + " || true; mount /dev/disk/azure/scsi1/lun0 /mnt; ls /mnt | grep -v lost+found || true"); left != "" {
		t.Errorf("etcd's disk still has %s", left)
	}
}
