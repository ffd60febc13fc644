//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
)

// The limits of keelson's commands are for a lab that shares its machine with other tests.
const (
	// answerTime is for a command that waits for no machine.
	answerTime  = 90 * time.Second
	scaleTime   = 4 * time.Minute
	deployTime  = 5 * time.Minute
	upgradeTime = 12 * time.Minute
	rotateTime  = 15 * time.Minute
)

// A dayTwo runs the built keelson where an operator sits, against the lab's Azure.
type dayTwo struct {
	t   *testing.T
	lab *lab.Lab
	// dir is the cluster's folder.
	dir string
}

// newDayTwo starts an empty lab.
func newDayTwo(t *testing.T) *dayTwo {
	t.Helper()
	return dayTwoOn(t, labtest.Start(t), filepath.Join(t.TempDir(), "cluster"))
}

// dayTwoOn is for a lab that has deployed a folder, and for a subtest.
func dayTwoOn(t *testing.T, l *lab.Lab, dir string) *dayTwo { return &dayTwo{t, l, dir} }

// savedModel is the file that the commands take.
func (d *dayTwo) savedModel() string { return filepath.Join(d.dir, "apimodel.json") }

// An ending is how a run of keelson ended. code is -1 if it was killed.
type ending struct {
	code           int
	stdout, stderr string
}

// A transcript may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

// A running is a run of keelson that has begun.
type running struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
	late           bool
}

// start begins a run from the top of the checkout. What it prints goes to the test's log too.
func (d *dayTwo) start(limit time.Duration, args ...string) *running {
	d.t.Helper()
	program := labtest.Program(d.t, "keelson")
	ctx, cancel := context.WithTimeout(d.t.Context(), limit)
	d.t.Cleanup(cancel)
	d.t.Log("keelson", strings.Join(args, " "))
	cmd, err := d.lab.Operator(ctx, append([]string{program}, args...)...)
	must(d.t, err)
	r := &running{t: d.t, cmd: cmd, done: make(chan struct{})}
	cmd.Dir, cmd.Stdout, cmd.Stderr = fixture.Must(lab.Checkout()), io.MultiWriter(&r.stdout, d.t.Output()), io.MultiWriter(&r.stderr, d.t.Output())
	must(d.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // its state has the code
		r.late = errors.Is(ctx.Err(), context.DeadlineExceeded)
		close(r.done)
	}()
	d.t.Cleanup(func() { <-r.done })
	return r
}

// wait fails the test if the run reaches its limit.
func (r *running) wait() ending {
	r.t.Helper()
	if <-r.done; r.late {
		r.t.Fatal("keelson did not end within its limit")
	}
	return ending{r.cmd.ProcessState.ExitCode(), r.stdout.String(), r.stderr.String()}
}

// await waits until the run's progress has a text, and fails the test if it ends first.
func (r *running) await(text string) {
	r.t.Helper()
	for ended := false; !strings.Contains(r.stderr.String(), text); {
		if ended {
			r.t.Fatalf("keelson ended without saying %q", text)
		}
		select {
		case <-r.done:
			ended = true
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// kill ends the run as a power cut would.
func (r *running) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.done
}

// keelson runs a command with exactly these arguments.
func (d *dayTwo) keelson(limit time.Duration, args ...string) ending {
	d.t.Helper()
	return d.start(limit, args...).wait()
}

// liveArgs are those of a command on the lab's cluster.
func (d *dayTwo) liveArgs(command string, args ...string) []string {
	return append([]string{command, "-m", d.savedModel(), "-g", "lab"}, args...)
}

// live runs a command on the lab's cluster.
func (d *dayTwo) live(limit time.Duration, command string, args ...string) ending {
	d.t.Helper()
	return d.keelson(limit, d.liveArgs(command, args...)...)
}

// mustLive is live for a command that has to succeed.
func (d *dayTwo) mustLive(limit time.Duration, command string, args ...string) ending {
	d.t.Helper()
	return d.live(limit, command, args...).require(d.t, 0)
}

// deployArgs are those that deploy a model into the folder. A relative path is from the top of the checkout.
func (d *dayTwo) deployArgs(model string, args ...string) []string {
	return append([]string{"deploy", "-m", model, "-o", d.dir, "-g", "lab"}, args...)
}

// deploy brings up a cluster.
func (d *dayTwo) deploy(model string, args ...string) ending {
	d.t.Helper()
	return d.keelson(deployTime, d.deployArgs(model, args...)...).require(d.t, 0)
}

// require ends the test unless the run had an exit code, and fails it unless the run printed each text.
func (e ending) require(t *testing.T, code int, texts ...string) ending {
	t.Helper()
	if e.code != code {
		t.Fatalf("keelson exited with %d, want %d", e.code, code)
	}
	for _, text := range texts {
		if !strings.Contains(e.stdout+e.stderr, text) {
			t.Errorf("keelson did not say %q", text)
		}
	}
	return e
}

// requireReady waits until the cluster has exactly so many Nodes, each Ready and schedulable, and returns them in the order of their names.
func (d *dayTwo) requireReady(count int) (nodes []corev1.Node) {
	d.t.Helper()
	eventually(d.t, func() error {
		client, err := d.lab.Client(d.t.Context())
		if err != nil {
			return err
		}
		list, err := client.CoreV1().Nodes().List(d.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		var names []string
		for _, n := range list.Items {
			ready := slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
			})
			if names = append(names, n.Name); !ready || n.Spec.Unschedulable {
				return fmt.Errorf("%s: Ready is %t, and cordoned is %t", n.Name, ready, n.Spec.Unschedulable)
			}
		}
		if nodes = list.Items; len(nodes) != count {
			return fmt.Errorf("the Nodes are %v, want %d", names, count)
		}
		return nil
	})
	return nodes
}
