//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"keelson/agent/report"
	"keelson/agent/runs"
	"keelson/manifests"
	"keelson/test/fixture"
)

const provisionLog = "/var/log/azure/cluster-provision.log"

func (n node) status(flags ...string) (status report.Status) {
	n.t.Helper()
	run := fixture.Must(n.RunAgent(n.t.Context(), append([]string{"status", "--output=json"}, flags...)...))
	if err := json.Unmarshal([]byte(run.Stdout), &status); err != nil || status.ExitCode != run.ExitCode {
		n.t.Fatalf("status: exit %d, %v:\n%s%s", run.ExitCode, err, run.Stdout, run.Stderr)
	}
	return status
}

// awaitResult waits, without running anything, for a run to succeed.
func (n node) awaitResult() {
	n.t.Helper()
	n.sh("for i in $(seq 1200); do [ ! -e " + runs.ResultFile + " ] || [ -n \"$(ls /run/keelson/runs)\" ] || break; sleep 0.1; done")
	if status := n.status("--timeout=1ms"); status.Last == nil || status.Last.Failure != nil || status.Origin == nil {
		n.t.Fatalf("no run has succeeded by itself:\n%s", n.sh("agent status 2>&1 || :; journalctl -n 40 -u 'keelson-*'"))
	}
}

// awaitLog waits until the agent's log has some text.
func (n node) awaitLog(text string) {
	n.sh(fmt.Sprintf(`timeout 180 sh -c 'until grep -qsF "$0" %s; do sleep 0.1; done' %q`, provisionLog, text))
}

// bootID is empty while the host is down.
func (n node) bootID() string {
	id, _ := n.Output(n.t.Context(), "cat", "/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(id)
}

// awaitReboot waits until the host has booted again, and its run at boot has succeeded.
func (n node) awaitReboot(before string) {
	n.t.Helper()
	eventually(n.t, func() error {
		if id := n.bootID(); id == "" || id == before {
			return fmt.Errorf("%s has not rebooted", n.Name)
		}
		state, _ := n.Output(n.t.Context(), "systemctl", "show", "--property=ExecMainCode,ExecMainStatus", manifests.BootUnit)
		if !strings.Contains(state, "ExecMainCode=1") || !strings.Contains(state, "ExecMainStatus=0") {
			return fmt.Errorf("%s's run at boot: %s", n.Name, state)
		}
		return nil
	})
	if log := n.sh("journalctl --no-pager --unit='keelson-*reboot.service'"); strings.Contains(log, "FAILED") {
		n.t.Errorf("%s's reboot reported a failure:\n%s", n.Name, log)
	}
}

// showOnFailure logs what a script prints on each node, if the test has failed. It also works in a cleanup.
func showOnFailure(t *testing.T, script string, nodes ...node) {
	if !t.Failed() {
		return
	}
	for _, n := range nodes {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		said, _ := n.Run(ctx, "sh", "-c", script) // whatever it has printed may help
		cancel()
		t.Logf("%s:\n%s%s", n.Name, said.Stdout, said.Stderr)
	}
}

func showLogsOnFailure(t *testing.T, nodes ...node) {
	showOnFailure(t, "agent status; journalctl --no-pager --lines=40 --unit='keelson-*reboot*' --unit="+manifests.BootUnit, nodes...)
}
