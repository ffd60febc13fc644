//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/agent/config"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/azure"
	"keelson/test/lab/labtest"
)

const (
	aLocalKey = "MDEyMzQ1Njc4OWFiY2RlZg=="
	// ownAPI is kubectl at the master's own API server.
	ownAPI = "kubectl --kubeconfig /etc/kubernetes/admin.kubeconfig --server https://127.0.0.1 --request-timeout 10s "
)

func (n node) writeSecret(name string) {
	n.t.Helper()
	n.sh(ownAPI + "create secret generic " + name + " --from-literal password=hunter2")
}

// wantSecrets has each master write a Secret, and then read all. etcd must hold each with a prefix.
func wantSecrets(t *testing.T, all []node, part, prefix string) {
	t.Helper()
	for i, n := range all {
		n.writeSecret(fmt.Sprint(part, "-", i))
	}
	stored := all[0].etcdctl("get --prefix /registry/secrets/")
	count := strings.Count(stored, "/registry/secrets/")
	if sealed := strings.Count(stored, "\n"+prefix); sealed != count || strings.Contains(stored, "hunter2") != (prefix == "k8s\x00") {
		t.Fatalf("%d of %d Secrets start with %q: %.300q", sealed, count, prefix, stored)
	}
	for _, n := range all {
		values := strings.Fields(n.sh(ownAPI + "get secrets -o jsonpath={..password}"))
		if len(values) != strings.Count(stored, "/registry/secrets/default/") || !slices.Equal(slices.Compact(values), []string{"aHVudGVyMg=="}) {
			t.Fatalf("%s reads %q", n.Name, values)
		}
	}
	t.Logf("%s: all %d Secrets start with %q", part, count, prefix)
}

func wantIdle(t *testing.T, all ...node) {
	t.Helper()
	for _, n := range all {
		if r := n.agent("provision"); r.ExitCode != 0 || !strings.Contains(r.Stdout, "changed: 0") || strings.Contains(r.Stdout+r.Stderr, "encryption-unfinished") {
			t.Errorf("%s, a second run: %s%s", n.Name, r.Stdout, r.Stderr)
		} else {
			t.Log(r.Stdout[strings.LastIndex(strings.TrimSpace(r.Stdout), "\n")+1:])
		}
	}
}

func showEncryptionOnFailure(t *testing.T, l *lab.Lab) {
	if t.Failed() {
		showOnFailure(t, `cat /var/lib/keelson/encryption.json; tail -n 6 /var/log/pods/*_kms-*/*/*.log /var/log/pods/*_kube-apiserver-*/*/*.log | cut -c-400
			journalctl -u keelson-encryption -n 25 -o cat`, masters(t, l)...)
	}
}

func TestSecretsUnderKeyVault(t *testing.T) {
	fewer := []string{"--set", "agentPoolProfiles[0].count=1"}
	if labtest.Soak() {
		fewer = nil
	}
	dir := labtest.Generate(t, "test/templates/testdata/vmss-masters-kms.json", fewer...)
	l, ctx := labtest.Start(t), t.Context()
	defer showEncryptionOnFailure(t, l)
	must(t, l.Misbehave(ctx, azure.Habit{Kind: azure.RoleMissing, Service: azure.KeyVault, Requests: 4}))
	must(t, l.Deploy(ctx, dir))
	provisionAll(t, l)
	must(t, l.WaitReady(ctx))
	all, key := masters(t, l), masters(t, l)[0].keptConfig().Azure.KMS
	prefix := fmt.Sprintf("k8s:enc:kms:v2:%s/%s/%s:", key.Vault, key.Key, key.Version)
	wantSecrets(t, all, "founded", prefix)

	// The template now names a newer version, and a master that remembers nothing is given it too.
	newer := fixture.Must(l.RotateKey(ctx))
	must(t, l.Deploy(ctx, dir))
	all = masters(t, l)
	all[0].sh("rm /var/lib/keelson/encryption.json")
	before := together(all, node.processes)
	wantSuccess(t, together(all, node.extension)...)
	for i, n := range all {
		if given := n.keptConfig().Azure.KMS.Version; given != newer || given == key.Version || n.processes()["kube-apiserver"] != before[i]["kube-apiserver"] {
			t.Errorf("%s was given version %s, want %s, and no restart", n.Name, given, newer)
		}
	}
	wantSecrets(t, all, "rotated", prefix)
	wantIdle(t, all[1])

	all[2].refusesConfig(func(c *config.Node) { c.Azure.KMS = nil }, "the config has no azure.kms")
	all[2].refusesConfig(func(c *config.Node) { c.Azure.KMS.Vault = "another" }, "in the vault another")

	// Without the agent, and so with only what is on its disk.
	all[1].sh("systemctl disable " + manifests.BootUnit)
	must(t, all[1].Reboot(ctx))
	eventually(t, func() error {
		_, err := all[1].Output(ctx, "sh", "-c", ownAPI+"get --raw /readyz")
		return err
	})
	wantSecrets(t, all, "rebooted", prefix)

	// The API server finds the plugin's new socket, and asks it for its status.
	plugin := all[0].sh("pgrep -x kubernetes-kms")
	all[0].sh("kill " + plugin)
	eventually(t, func() error {
		_, err := all[0].Output(ctx, "sh", "-ec", `[ "$(pgrep -x kubernetes-kms)" != `+plugin+` ]
			curl -sf http://127.0.0.1:8095/metrics | grep -q '"grpc_status"'`)
		return err
	})
}

func (n node) refusesConfig(change func(*config.Node), evidence string) {
	n.t.Helper()
	before := n.keptConfig().Hash()
	if r := n.provisionWith(change); r.ExitCode != 219 || !strings.Contains(strings.Join(strings.Fields(r.Stderr), " "), evidence) || n.keptConfig().Hash() != before {
		n.t.Errorf("%s: exit %d, want a refusal with %q that changes nothing:\n%s%s", n.Name, r.ExitCode, evidence, r.Stdout, r.Stderr)
	}
}

func TestAStampsMasterMakesItsKeyAndCanLeaveIt(t *testing.T) {
	needSoak(t)
	const id = "11111111-1111-4111-8111-111111111111"
	dir := labtest.Generate(t, "examples/minimal.json", "--set", strings.Join([]string{
		"location=local", "customCloudProfile.portalURL=https://portal.local.stamp.test", "customCloudProfile.identitySystem=adfs",
		"servicePrincipalProfile.clientId=" + id, "servicePrincipalProfile.objectId=" + id, "servicePrincipalProfile.secret=a-long-enough-secret",
		"agentPoolProfiles[0].availabilityProfile=AvailabilitySet",
		kubernetesConfig + "useManagedIdentity=false", kubernetesConfig + "enableEncryptionWithExternalKms=true",
	}, ","))
	l, ctx := labtest.Start(t), t.Context()
	defer showEncryptionOnFailure(t, l)
	must(t, l.Deploy(ctx, dir, lab.Bare("workers")))
	all := masters(t, l)
	n := all[0]
	must(t, l.Misbehave(ctx, azure.Habit{Kind: azure.KeyDisabled}))
	if r := n.extension(); r.ExitCode != 218 || !strings.Contains(r.Stderr, "key-vault-key-unusable") {
		t.Errorf("with a disabled key: exit %d:\n%s%s", r.ExitCode, r.Stdout, r.Stderr)
	}
	must(t, l.Behave(ctx))
	wantSuccess(t, n.agent("provision", "--timeout=3m"))
	versions := fixture.Must(l.KeyVersions(ctx))
	if len(versions) != 1 {
		t.Fatalf("the key has the versions %q", versions)
	}
	prefix := fmt.Sprintf("k8s:enc:kms:v2:%s/k8s/%s:", n.keptConfig().Azure.KMS.Vault, versions[0])
	wantSecrets(t, all, "made", prefix)
	n.sh("agent etcd snapshot /root/vault.db; cp /etc/keelson/node.yaml /root/vault.yaml")

	wantSuccess(t, n.provisionWith(func(c *config.Node) { c.ControlPlane.EncryptionKey, c.ControlPlane.RetireKMS = aLocalKey, true }))
	wantSecrets(t, all, "moved", "k8s:enc:secretbox:v1:")
	wantSuccess(t, n.provisionWith(func(c *config.Node) { c.Azure.KMS, c.ControlPlane.RetireKMS = nil, false }))
	if r := n.agent("etcd", "restore", "/root/vault.db"); r.ExitCode != 219 || !strings.Contains(r.Stderr, "in the snapshot") {
		t.Errorf("a snapshot under the vault's key: exit %d:\n%s", r.ExitCode, r.Stderr)
	}
	n.sh("! test -e " + manifests.StaticPodFolder + "/kms.yaml")
	wantSecrets(t, all, "left", "k8s:enc:secretbox:v1:")

	wantSuccess(t, n.agent("etcd", "restore", "/root/vault.db", "--config", "/root/vault.yaml", "--timeout=3m"))
	wantSecrets(t, all, "restored", prefix)
}

func TestThreeLiveMastersSwitchEncryptionOn(t *testing.T) {
	needSoak(t)
	dir := labtest.Generate(t, "examples/minimal.json", "--set", "masterProfile.count=3")
	l, ctx := labtest.Start(t), t.Context()
	defer showEncryptionOnFailure(t, l)
	must(t, l.Boot(ctx, dir, lab.Bare("workers")))
	all := masters(t, l)
	provisionAll(t, l, all[0].Host, all[1].Host, all[2].Host)

	// One run on each, in turn. Until the last has the key, nothing may be written with it.
	for i, n := range all {
		wantSecrets(t, all[i:], fmt.Sprint("before-", i), "k8s\x00")
		r := n.provisionWith(func(c *config.Node) { c.ControlPlane.EncryptionKey = aLocalKey })
		if wantSuccess(t, r); !strings.Contains(r.Stdout+r.Stderr, "encryption-unfinished") {
			t.Errorf("%s does not say that more is to come:\n%s%s", n.Name, r.Stdout, r.Stderr)
		}
	}
	began := time.Now()
	for _, n := range all {
		n.sh("timeout 240 sh -c 'while systemctl -q is-active " + manifests.EncryptionTimer + " " + manifests.EncryptionUnit + "; do sleep 0.5; done'")
	}
	t.Logf("the masters finished by themselves in %s", time.Since(began).Round(time.Second))
	wantSecrets(t, all, "after", "k8s:enc:secretbox:v1:")
	wantIdle(t, all...)
	all[0].refusesConfig(func(c *config.Node) { c.ControlPlane.EncryptionKey = "" }, "retiredEncryptionKeys")
}
