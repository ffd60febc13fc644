//go:build linux

package e2e

import (
	"archive/zip"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/agent/config"
	"keelson/agent/explain"
	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/test/fixture"
	"keelson/test/lab/azure"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

// A deployResult is what deploy prints with --output json.
type deployResult struct {
	ExitCode int
	Result   struct {
		Kubeconfig     string
		Existed, Ready bool
		Nodes          []string
	}
	Failure  plan.Failure
	Findings []explain.Finding
}

func (e ending) deployResult(t *testing.T) (r deployResult) {
	t.Helper()
	must(t, json.Unmarshal([]byte(e.stdout), &r))
	return r
}

// TestDeploy takes one cluster from refusals, through a failed node and a retry, to its logs.
func TestDeploy(t *testing.T) {
	d, ctx := newDayTwo(t), t.Context()
	l := d.lab
	// Without a key, deploy makes one.
	args := func(more ...string) []string {
		return d.deployArgs("examples/minimal.json", append([]string{"--set", "linuxProfile.ssh.publicKeys[0].keyData=," +
			kubernetesConfig + "sshAuthorizedIPRanges=" + layout.Operator.String() + "," + kubernetesConfig + "authorizedIPRanges=" + layout.Operator.String()}, more...)...)
	}

	d.keelson(answerTime, args("--client-secret", "Pl4nted-wrong-secret")...).require(t, failure.SignInFailed.Exit, "AADSTS7000215")
	d.keelson(answerTime, args("--set", "agentPoolProfiles[0].vmSize=Standard_D96ads_v9")...).require(t, failure.NotOffered.Exit, "agentPoolProfiles[0].vmSize: there is no size")
	if _, err := os.Stat(d.dir); err == nil || len(fixture.Must(l.Writes(ctx))) > 0 {
		t.Errorf("a refusal has left the folder, or %v", fixture.Must(l.Writes(ctx)))
	}

	must(t, l.BeforeExtension(ctx, "workers", "touch /etc/containerd"))
	must(t, l.Misbehave(ctx, azure.Habit{Kind: azure.Throttled, Service: azure.ResourceManager, Requests: 5, RetryAfter: time.Second}))
	first := d.keelson(deployTime, args("--output", "json")...).require(t, failure.FileFailed.Exit, "Azure is throttling", "FAILED    file-failed (exit 112)", "/etc/containerd")
	master, worker := nodeOf(t, l, layout.Master), nodeOf(t, l, "workers")
	if r := first.deployResult(t); len(r.Findings) != 1 || !slices.Equal(r.Findings[0].Nodes, []string{worker.Name}) || r.Failure.ID != failure.FileFailed.ID || r.Result.Ready {
		t.Errorf("the verdict is %+v", r)
	}
	if strings.Contains(first.stderr, "DeploymentFailed") {
		t.Error("Azure's nested error is shown")
	}
	keys := fixture.Must(os.ReadFile(d.savedModel()))

	t.Run("get-logs reaches a node that never joined", func(t *testing.T) {
		d := dayTwoOn(t, l, d.dir)
		d.keelson(answerTime, "get-logs", "-m", d.savedModel()).require(t, failure.LogsIncomplete.Exit, master.Name+".zip", "--resource-group")
		d.live(answerTime, "get-logs").require(t, 0, worker.Name+".zip")
		if text := d.logsOf(worker.Name); !strings.Contains(text, "file-failed") {
			t.Errorf("the worker's logs lack its failure:\n%.2000s", text)
		}
	})

	must(t, l.ExposeService(ctx))
	d.keelson(answerTime, args("--set", kubernetesConfig+"loadBalancerOutboundIPs=2")...).require(t, failure.ClusterRunning.Exit, "a retry cannot make these changes")
	worker.sh("rm /etc/containerd")
	second := d.keelson(deployTime, args("--output", "json")...).require(t, 0)
	if r := second.deployResult(t).Result; !r.Ready || r.Existed || !slices.Equal(r.Nodes, []string{master.Name, worker.Name}) {
		t.Errorf("the retry's result is %+v", r)
	}
	d.requireReady(2)
	must(t, l.CheckService(ctx))
	if runs := fixture.Must(l.ExtensionRuns(ctx)); len(runs) != 3 || runs[2] != worker.Name {
		t.Errorf("the extension ran on %v, want on the worker alone again", runs)
	}

	t.Run("a cluster that runs is left alone", func(t *testing.T) {
		d, writes := dayTwoOn(t, l, d.dir), len(fixture.Must(l.Writes(ctx)))
		d.keelson(answerTime, args()...).require(t, 0, "already runs this model", "Every node is Ready", "kubectl --kubeconfig")
		d.keelson(answerTime, args("--set", "agentPoolProfiles[0].count=2")...).require(t, failure.ClusterRunning.Exit, "keelson upgrade")
		elsewhere := filepath.Join(t.TempDir(), "other")
		d.keelson(answerTime, args("-o", elsewhere)...).require(t, failure.ClusterRunning.Exit, "whose keys are not in")
		d.keelson(answerTime, args("-o", elsewhere, "--set", "masterProfile.dnsPrefix=other")...).require(t, failure.GroupTaken.Exit, `belongs to the cluster "minimal"`)
		if now := fixture.Must(l.Writes(ctx)); len(now) != writes || !slices.Equal(keys, fixture.Must(os.ReadFile(d.savedModel()))) {
			t.Errorf("the saved model has changed, or %v", now[writes:])
		}
	})
	t.Run("missing access is named", func(t *testing.T) { accessIsNamed(dayTwoOn(t, l, d.dir)) })
	t.Run("get-logs", func(t *testing.T) {
		gatherLogs(dayTwoOn(t, l, d.dir), node{master.Host, t}, node{worker.Host, t})
	})
	t.Run("aks-engine's group is refused", func(t *testing.T) {
		d := dayTwoOn(t, l, d.dir)
		fixture.Must(l.Call(ctx, http.MethodPatch, labGroupID+"/providers/Microsoft.Compute/virtualMachines/"+master.Name+"?api-version=2024-03-01",
			`{"tags": {"creationSource": "aksengine-`+master.Name+`"}}`))
		d.keelson(answerTime, args()...).require(t, failure.GroupTaken.Exit, "was made by aks-engine")
	})
}

// TestAPrivateClusterIsRetried has single VMs, which all fail, and a run that is killed.
func TestAPrivateClusterIsRetried(t *testing.T) {
	needSoak(t)
	d, ctx := newDayTwo(t), t.Context()
	const private = kubernetesConfig + "privateCluster."
	args := d.deployArgs("examples/minimal.json", "--set", "linuxProfile.ssh.publicKeys[0].keyData=,agentPoolProfiles[0].availabilityProfile=AvailabilitySet,"+
		private+"enabled=true,"+private+"jumpboxProfile.name=jump,"+private+"jumpboxProfile.username=hopper,"+private+"jumpboxProfile.vmSize=Standard_D2s_v3")
	for _, role := range []string{layout.Master, "workers"} {
		must(t, d.lab.BeforeExtension(ctx, role, "touch /etc/containerd"))
	}
	first := d.start(deployTime, args...)
	first.await("Running    extensions")
	first.kill()
	r := d.keelson(deployTime, append(args, "--output", "json")...).require(t, failure.FileFailed.Exit, "the API is private").deployResult(t)
	master, worker := nodeOf(t, d.lab, layout.Master), nodeOf(t, d.lab, "workers")
	if len(r.Findings) != 1 || len(r.Findings[0].Nodes) != 2 || len(fixture.Must(d.lab.ExtensionRuns(ctx))) != 4 {
		t.Errorf("the verdicts are %+v, after the runs %v", r.Findings, fixture.Must(d.lab.ExtensionRuns(ctx)))
	}

	// No master has been up, so the security group may still change.
	master.sh("rm /etc/containerd")
	worker.sh("rm /etc/containerd")
	args = append(args, "--set", kubernetesConfig+"sshAuthorizedIPRanges="+layout.Operator.String()+",agentPoolProfiles[0].customNodeLabels.try=third")
	d.keelson(deployTime, args...).require(t, 0, "The API was not asked")
	if label := d.requireReady(2)[1].Labels["try"]; label != "third" {
		t.Errorf("the worker has the label %q", label)
	}
	d.live(answerTime, "get-logs").require(t, 0, master.Name+".zip", worker.Name+".zip")
	d.live(answerTime, "scale", "--new-node-count", "2").require(t, failure.APIClosed.Exit, "the API is private")
}

// accessIsNamed calls from an address that the security rules drop.
func accessIsNamed(d *dayTwo) {
	var runs []*exec.Cmd
	commands := [][]string{{"get-logs", "-m", d.savedModel()}, d.liveArgs("scale", "--new-node-count", "2"), d.liveArgs("deploy")}
	said := make([]transcript, len(commands))
	for i, args := range commands {
		cmd := fixture.Must(d.lab.CallFrom(d.t.Context(), layout.Outsider, append([]string{labtest.Program(d.t, "keelson")}, args...)...))
		cmd.Stdout, cmd.Stderr, runs = &said[i], &said[i], append(runs, cmd)
		must(d.t, cmd.Start())
	}
	closed := "authorizedIPRanges admits only " + layout.Operator.String() + "/32, and this machine's address is " + layout.Outsider.String()
	for i, want := range []ending{
		{code: failure.SSHClosed.Exit, stdout: "sshAuthorizedIPRanges admits only"}, {code: failure.APIClosed.Exit, stdout: closed}, {code: 0, stdout: closed},
	} {
		_ = runs[i].Wait() // its state has the code
		d.t.Log(said[i].String())
		ending{code: runs[i].ProcessState.ExitCode(), stdout: said[i].String()}.require(d.t, want.code, want.stdout)
	}
}

// logsOf returns all the text in a node's file.
func (d *dayTwo) logsOf(name string) string {
	archive, err := zip.OpenReader(filepath.Join(d.dir, "_logs", name+".zip"))
	must(d.t, err)
	defer archive.Close()
	var text strings.Builder
	for _, f := range archive.File {
		text.WriteString(f.Name + "\n" + string(fixture.Must(io.ReadAll(fixture.Must(f.Open())))))
	}
	return text.String()
}

func gatherLogs(d *dayTwo, master, worker node) {
	t := d.t
	logs := func(args ...string) ending {
		return d.keelson(answerTime, append([]string{"get-logs", "-m", d.savedModel()}, args...)...)
	}
	// aks-engine's flags, with a key and a script as Windows saves them.
	windows := func(name, text string) string {
		file := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
		return file
	}
	key := windows("key", string(fixture.Must(os.ReadFile(filepath.Join(d.dir, "azureuser_rsa")))))
	logs("-l", "westus2", "--ssh-host", "minimal.westus2.cloudapp.azure.com", "--linux-ssh-private-key", key, "--strict-host-keys").require(t, 0)
	secrets := fixture.Must(config.Parse(fixture.Must(os.ReadFile(filepath.Join(d.dir, "nodes", "workers.yaml")))))
	for _, n := range []node{master, worker} {
		text := d.logsOf(n.Name)
		if !strings.Contains(text, "diagnosis.txt") || !strings.Contains(text, "journal/kubelet") || strings.Contains(text, secrets.BootstrapToken.Reveal()) {
			t.Errorf("%s's logs lack the diagnosis or the journal, or have the token", n.Name)
		}
		if info := fixture.Must(os.Stat(filepath.Join(d.dir, "_logs", n.Name+".zip"))); info.Mode() != fs.FileMode(0o600) || n.sh("ls /tmp | grep -c '^tmp\\.' || :") != "0" {
			t.Errorf("%s's file has the mode %v, or the node has kept a copy", n.Name, info.Mode())
		}
	}

	logs("--control-plane-only", "--linux-script", windows("script", "#!/bin/sh\necho noise\nprintf PK$(id -u) >/tmp/logs.zip\n")).require(t, 0)
	if got := fixture.Must(os.ReadFile(filepath.Join(d.dir, "_logs", master.Name+".zip"))); string(got) != "PK0" {
		t.Errorf("the script's file is %.40q", got)
	}

	worker.sh("mv /usr/local/bin/agent /usr/local/bin/agent.away")
	logs("--vm-names", worker.Name+",k8s-workers-00000000-9").require(t, failure.LogsIncomplete.Exit, "k8s-workers-00000000-9  ", worker.Name+".zip")
	if text := d.logsOf(worker.Name); !strings.Contains(text, "/stderr\n") || strings.Contains(text, "script.sh\n") {
		t.Errorf("a node without an agent gave:\n%.2000s", text)
	}
	worker.sh("mv /usr/local/bin/agent.away /usr/local/bin/agent; rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl try-restart ssh.service")
	logs().require(t, failure.LogsIncomplete.Exit, "its host key has changed", "ssh-keygen -R '"+worker.Name+"'", master.Name+".zip")
}
