//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/release"
)

// installCommands returns the block of docs/install.md that starts with some words.
func installCommands(t *testing.T, start string) string {
	t.Helper()
	_, rest, found := strings.Cut(string(fixture.Must(os.ReadFile("../../docs/install.md"))), "```sh\n"+start)
	if !found {
		t.Fatalf("no block starts with %q", start)
	}
	rest, _, _ = strings.Cut(rest, "```")
	return start + rest
}

// TestInstallingByHand makes a master over SSH and a worker with the package's unit, by the manual's commands.
func TestInstallingByHand(t *testing.T) {
	needSoak(t)
	l, ctx := labtest.Start(t), t.Context()
	must(t, l.Boot(ctx, labtest.Generate(t, "examples/minimal.json")))
	master, worker := nodeOf(t, l, "master"), nodeOf(t, l, "workers")

	// Before it is a node, the worker is the operator's machine.
	key := worker.sh(`cd /root; mkdir -p .ssh dist _output/minimal/nodes; mv ` + manifests.Agent + ` dist
		echo StrictHostKeyChecking accept-new >.ssh/config; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519; cat .ssh/id_ed25519.pub`)
	must(t, worker.WriteFile(ctx, "/root/_output/minimal/nodes/master.yaml", fixture.Must(master.ReadFile(ctx, lab.ConfigPath)), 0o600))
	master.sh("rm " + manifests.Agent + "; su - azureuser -c 'mkdir -p .ssh; echo " + key + " >>.ssh/authorized_keys'")
	worker.sh("cd /root; HOST=" + master.Address.String() + "\n" + installCommands(t, "scp "))
	if left := master.sh("ls /home/azureuser"); left != "" {
		t.Errorf("the admin's home has %s", left)
	}
	master.awaitResult()

	must(t, worker.WriteFile(ctx, "/root/agent.deb", fixture.Must(os.ReadFile(release.AgentDeb(t, labtest.Program(t, "agent")))), 0o644))
	worker.sh("cd /root; dpkg -i agent.deb; cp " + lab.ConfigPath + " workers.yaml\n" + installCommands(t, "sudo install "))
	worker.awaitResult()
	must(t, l.WaitReady(ctx))

	// The link that enabled the package's unit is left pointing at nothing.
	worker.sh("dpkg --purge keelson-agent; test ! -e /etc/systemd/system/multi-user.target.wants/" + manifests.BootUnit)
	must(t, worker.Reboot(ctx))
	eventually(t, func() error {
		_, err := worker.Output(ctx, "sh", "-c", "systemctl show --property=ExecStart "+manifests.BootUnit+" | grep 'path="+manifests.Agent+" .*code=exited ; status=0'")
		return err
	})
	must(t, l.WaitReady(ctx))
	if got := worker.sh("systemctl is-enabled " + manifests.BootUnit + "; command -v agent"); got != "enabled\n"+manifests.Agent {
		t.Errorf("after the purge: %s", got)
	}
}
