//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/manifests"
	"keelson/test/lab/labtest"
)

func TestMastersRebootForPatchesOneAtATime(t *testing.T) {
	needSoak(t)
	l, ctx := labtest.Start(t), t.Context()
	must(t, l.Deploy(ctx, labtest.Generate(t, "examples/minimal.json", "--set", "masterProfile.count=3")))
	all := masters(t, l)
	t.Cleanup(func() { showLogsOnFailure(t, all...) })
	wantSuccess(t, together(all, node.boundedExtension)...)
	wantWhole(t, l)
	boots := together(all, node.bootID)

	if r := all[0].agent("reboot", "--if-required"); r.ExitCode != 0 || !strings.Contains(r.Stdout, "No reboot is due") {
		t.Errorf("with no reboot due: %+v", r)
	}
	all[2].sh("systemctl stop etcd")
	if r := all[0].agent("reboot", "--timeout=4s"); r.ExitCode != 210 || !strings.Contains(r.Stderr, all[2].Address.String()) {
		t.Errorf("beside a master that is down: %+v", r)
	}
	wantSuccess(t, all[2].agent("provision"))

	w := newWriter(t, l)
	w.wantNoneLost(t)
	began := time.Now()
	for _, n := range all {
		n.sh("systemctl is-active " + manifests.RebootTimer + "; touch /var/run/reboot-required; systemctl start " + manifests.RebootUnit)
	}
	for rebooted := 0; rebooted < len(all); time.Sleep(time.Second) {
		away := together(all, func(n node) bool {
			_, err := n.Output(ctx, "curl", "-fsk", "--max-time", "5", "https://127.0.0.1/readyz")
			return err != nil
		})
		if len(slices.DeleteFunc(slices.Clone(away), func(is bool) bool { return !is })) > 1 || time.Since(began) > 6*time.Minute {
			t.Fatalf("after %s, %d have rebooted, and these API servers are not ready: %v", time.Since(began), rebooted, away)
		}
		rebooted = 0
		for i, id := range together(all, node.bootID) {
			if id != "" && id != boots[i] {
				rebooted++
			}
		}
	}
	for i, n := range all {
		n.awaitReboot(boots[i])
	}
	t.Logf("all three rebooted in %s", time.Since(began).Round(time.Second))
	wantWhole(t, l)
	w.wantAllServed(t)
}
