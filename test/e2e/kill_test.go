//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"keelson/agent/report"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// A moment is some time after a run has begun on a resource. Unlike a time from the
// start, it means the same on a busy machine, and in a run that follows a killed one.
type moment struct {
	resource string
	after    time.Duration
	// withChildren also kills the programs that the agent has started, as systemd would.
	withChildren bool
}

// TestAMastersRunSurvivesKillsAndPowerCuts compares masters whose first run was cut
// short again and again with one whose run was not. KEELSON_SEED draws other moments.
func TestAMastersRunSurvivesKillsAndPowerCuts(t *testing.T) {
	const killsPerHost = 5
	wanted, seed := killsPerHost, chosenSeed()
	if labtest.Soak() {
		wanted = 50
	}
	l := labtest.Start(t)
	must(t, l.Boot(t.Context(), labtest.Generate(t, "examples/minimal.json"), lab.Bare("master")))
	master := nodeOf(t, l, "master")
	master.mustProvision()
	work := master.workInLog()
	must(t, l.WaitReady(t.Context(), master.Host))
	master.sh("for i in $(seq 300); do kubectl --kubeconfig=/etc/kubernetes/admin.kubeconfig get nodes --output=json | grep -q node.kubernetes.io/not-ready || break; sleep 0.2; done")
	undisturbed := master.state()
	t.Logf("seed %d; the undisturbed run worked on %d resources, and its state has %d lines", seed, len(work), strings.Count(undisturbed, "\n"))
	bootUnit := slices.IndexFunc(work, func(m moment) bool { return m.resource == "start at boot "+manifests.BootUnit })
	if bootUnit < 0 {
		t.Fatal("the run did not enable its boot unit")
	}

	random := rand.New(rand.NewPCG(seed, 0))
	draw := func(from, to int) moment {
		m := work[from+random.IntN(to-from)]
		return moment{m.resource, time.Duration(random.Float64() * float64(m.after)), random.IntN(2) == 0}
	}
	for round, kills, failures := 0, 0, 0; kills < wanted && failures < 3; round++ {
		if round > wanted/2 {
			t.Fatalf("only %d of %d kills came before the end of their run", kills, wanted)
		}
		// One kill in each fifth of the work. Every third host then loses its power, and is
		// left to itself; so that this can come early too, its kills crowd into the work before.
		end, powerCut := len(work), ""
		if round%3 == 0 {
			end = max(bootUnit+1, killsPerHost, len(work)*[]int{7, 0, 9, 4}[round/3%4]/10)
			powerCut = work[end].resource
		}
		// They are drawn and counted out here, so that -run can pick one host.
		var moments []moment
		for part := range min(killsPerHost, wanted-kills) {
			moments = append(moments, draw(part*end/killsPerHost, (part+1)*end/killsPerHost))
		}
		kills += len(moments)
		if !t.Run(fmt.Sprint("host ", round+1), func(t *testing.T) { kills -= node{master.Host, t}.converge(l, moments, powerCut, undisturbed) }) {
			failures++
		}
	}
}

// converge makes the host anew, cuts its runs short, and checks where that ends.
// It returns how many of the kills came too late.
func (n node) converge(l *lab.Lab, kills []moment, powerCutAt, want string) (missed int) {
	must(n.t, n.Reimage(n.t.Context(), true))
	n.sh("touch /etc/.#groupAb12Cd") // as systemd-sysusers leaves it, in a moment too short to hit each time
	for _, m := range kills {
		if !n.kill(m) {
			missed++
		}
	}
	if powerCutAt != "" {
		n.cutPower(moment{resource: powerCutAt}) // at once: a run may have little left to do after it
	} else {
		n.mustProvision()
	}
	must(n.t, l.WaitReady(n.t.Context(), n.Host))
	n.wantState(want)
	if result := n.provision(); result.Changed != 0 || result.Failure != nil {
		n.t.Fatalf("the run after that changed %d resources: %+v", result.Changed, result)
	}
	return missed
}

// workInLog returns the resources that the only run so far has changed or waited for,
// in the order in which it began on them, each with the time that it took.
func (n node) workInLog() (work []moment) {
	began, changed := map[string]time.Time{}, map[string]bool{}
	for line := range strings.Lines(n.sh("cat " + provisionLog)) {
		var entry struct{ TS, Msg, Status string }
		must(n.t, json.Unmarshal([]byte(line), &entry))
		at := fixture.Must(time.Parse("2006-01-02T15:04:05.000Z0700", entry.TS))
		if _, seen := began[entry.Msg]; !seen {
			began[entry.Msg] = at
		} else if entry.Status != "" {
			work, changed[entry.Msg] = append(work, moment{resource: entry.Msg, after: at.Sub(began[entry.Msg])}), entry.Status == "changed"
		}
	}
	slices.SortStableFunc(work, func(a, b moment) int { return began[a.resource].Compare(began[b.resource]) })
	return slices.DeleteFunc(work, func(m moment) bool { return !changed[m.resource] && m.after < 200*time.Millisecond })
}

// signalScript runs the agent, follows its log, and signals it at a moment. It prints
// the agent's exit status, or "stopped".
const signalScript = `log=$1 config=$2 resource=$3 after=$4 signal=$5 group=$6
mkdir -p "${log%/*}"; (umask 077; : >>"$log"); from=$(($(stat -c %s "$log") + 1))
setsid agent provision --config "$config" --timeout 3m >/run/killed.out 2>&1 </dev/null &
pid=$!
( tail -c +$from -s 0.01 --pid $pid -f "$log" | {
	grep -qF "\"msg\":\"$resource\"" && sleep "$after" && kill -s "$signal" -- "$group$pid"; : >/run/signalled; } ) >/dev/null 2>&1 </dev/null &
if [ "$signal" = STOP ]; then
	until [ -e /run/signalled ]; do sleep 0.01; done; echo stopped
else
	wait $pid; echo $?; wait; rm /run/signalled
fi`

func (n node) signalAt(m moment, signal string) string {
	n.t.Helper()
	group := map[bool]string{true: "-"}[m.withChildren]
	out, err := n.Output(n.t.Context(), "sh", "-c", signalScript, "sh", provisionLog, lab.ConfigPath, m.resource, fmt.Sprintf("%.3f", m.after.Seconds()), signal, group)
	must(n.t, err)
	return strings.TrimSpace(out)
}

// kill reports whether SIGKILL came before the run's end.
func (n node) kill(m moment) bool {
	n.t.Helper()
	switch exit := n.signalAt(m, "KILL"); exit {
	case "0":
		return false
	case "137":
	default:
		n.t.Fatalf("before %+v, the run ended with %s:\n%s", m, exit, n.sh("tail -n 30 /run/killed.out"))
	}
	status := n.status("--timeout=1ms")
	if len(status.Running) > 0 || status.Last == nil || status.Last.Failure != nil && status.Last.Failure.ID != "killed" {
		n.t.Fatalf("after a kill, the status is %+v", status)
	}
	n.t.Logf("killed %s into %s (children too: %t)", m.after.Round(time.Millisecond), m.resource, m.withChildren)
	return status.Last.Failure != nil
}

// cutPower reboots the host in mid-run, and waits until the run has resumed by itself and succeeded.
func (n node) cutPower(m moment) {
	n.t.Helper()
	n.signalAt(m, "STOP")
	// Until the boot unit exists it is the extension's script that resumes, which this host does not have.
	n.sh("until systemctl -q is-enabled " + manifests.BootUnit + "; do pkill -CONT -x agent; sleep 0.01; pkill -STOP -x agent; done")
	if live := n.status(); live.State != report.Running || live.ExitCode != 200 || !live.Running[0].Locked {
		n.t.Fatalf("at %+v, the status is %+v", m, live)
	}
	must(n.t, n.Reboot(n.t.Context()))
	n.t.Logf("cut the power at %s", m.resource)
	n.awaitResult()
}

func (n node) wantState(want string) {
	n.t.Helper()
	diff := udiff.Unified("undisturbed", "now", want, n.state())
	for deadline := time.Now().Add(20 * time.Second); diff != ""; diff = udiff.Unified("undisturbed", "now", want, n.state()) {
		if time.Now().After(deadline) {
			n.t.Fatalf("the master is not as an undisturbed run leaves it:\n%s", diff)
		}
		time.Sleep(time.Second)
	}
}
