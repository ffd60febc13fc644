//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"keelson/agent/config"
	"keelson/agent/plan"
	"keelson/test/fixture"
	"keelson/test/lab"
)

// node is a lab host in a test's hands.
type node struct {
	*lab.Host
	t *testing.T
}

func nodeOf(t *testing.T, l *lab.Lab, nameOrRole string) node {
	return node{fixture.Must(l.Host(t.Context(), nameOrRole)), t}
}

// sh returns the output of a script that must succeed.
func (n node) sh(script string) string {
	n.t.Helper()
	out, err := n.Output(n.t.Context(), "sh", "-ec", script)
	if err != nil {
		n.t.Fatalf("%s: %s: %v", n.Name, script, err)
	}
	return strings.TrimSpace(out)
}

func (n node) config() *config.Node {
	return fixture.Must(config.Parse(fixture.Must(n.ReadFile(n.t.Context(), lab.ConfigPath))))
}

// edit changes the config that the next run is given, and returns a way back.
func (n node) edit(change func(*config.Node)) (undo func()) {
	n.t.Helper()
	write := func(text []byte) {
		if err := n.WriteFile(n.t.Context(), lab.ConfigPath, text, 0o600); err != nil {
			n.t.Fatal(err)
		}
	}
	before, c := fixture.Must(n.ReadFile(n.t.Context(), lab.ConfigPath)), n.config()
	change(c)
	write(c.Marshal())
	return func() { write(before) }
}

// provision runs the agent as the extension does, with an empty environment.
func (n node) provision(flags ...string) plan.Result {
	n.t.Helper()
	command := []string{"env", "-i", "/usr/local/bin/agent", "provision", "--config", lab.ConfigPath, "--output=json", "--timeout=3m"}
	run := fixture.Must(n.Run(n.t.Context(), append(command, flags...)...))
	var result plan.Result
	if err := json.Unmarshal([]byte(run.Stdout), &result); err != nil || result.ExitCode != run.ExitCode {
		n.t.Fatalf("%s: exit %d, %v:\n%s%s", n.Name, run.ExitCode, err, run.Stdout, run.Stderr)
	}
	return result
}

// mustProvision returns the names of the resources that changed.
func (n node) mustProvision(flags ...string) (changed []string) {
	n.t.Helper()
	result := n.provision(flags...)
	if result.Failure != nil {
		n.t.Fatalf("%s: %+v\n%s", n.Name, *result.Failure, n.sh("agent status 2>&1 || true"))
	}
	for _, step := range result.Steps {
		for _, r := range step.Resources {
			if r.Status == plan.Changed {
				changed = append(changed, r.Name)
			}
		}
	}
	if result.Changed != len(changed) {
		n.t.Errorf("%s: changed is %d for %q", n.Name, result.Changed, changed)
	}
	// The record of the config's origin follows every change.
	return slices.DeleteFunc(changed, func(name string) bool { return strings.HasPrefix(name, "origin ") })
}

func (n node) wantFailure(exit int, id, evidence string, flags ...string) {
	n.t.Helper()
	result := n.provision(flags...)
	if f := result.Failure; f == nil || result.ExitCode != exit || f.ID != id || !strings.Contains(f.Evidence, evidence) {
		n.t.Errorf("%s: got exit %d, %+v; want %d, %s with %q", n.Name, result.ExitCode, f, exit, id, evidence)
	} else {
		n.t.Logf("%s after %.1fs: %s", id, result.Seconds, f.Evidence)
	}
}

// processes identifies each running component, so that a restart shows. Pods that
// the cluster may move are left out.
func (n node) processes() map[string]string {
	running := map[string]string{"keelson-network": n.sh("systemctl show --value --property=InvocationID keelson-network")}
	for _, name := range []string{"containerd", "kubelet", "etcd", "kube-apiserver", "kube-controller", "kube-scheduler", "kube-proxy"} {
		running[name] = n.sh("pgrep -x " + name + " || true")
	}
	return running
}

// wantRestarts provisions, and checks which components were restarted by it.
func (n node) wantRestarts(want ...string) (changed []string) {
	n.t.Helper()
	before := n.processes()
	changed = n.mustProvision()
	after := n.processes()
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool { return before[name] == after[name] })
	if !slices.Equal(got, want) {
		n.t.Errorf("%s: restarted %q, want %q; changed %q", n.Name, got, want, changed)
	}
	return changed
}

func allNodes(t *testing.T, l *lab.Lab) (all []node) {
	for _, h := range fixture.Must(l.Hosts(t.Context())) {
		all = append(all, node{h, t})
	}
	return all
}

func masters(t *testing.T, l *lab.Lab) []node {
	return slices.DeleteFunc(allNodes(t, l), func(n node) bool { return n.Role != "master" })
}

// together does something on several nodes at once.
func together[T any](nodes []node, do func(node) T) []T {
	results := make([]T, len(nodes))
	var all sync.WaitGroup
	for i, n := range nodes {
		all.Go(func() { results[i] = do(n) })
	}
	all.Wait()
	return results
}

func (n node) extension() lab.Result { return fixture.Must(n.RunExtension(n.t.Context())) }

// boundedExtension runs the extension, and gives it three minutes where the agent would wait twenty.
func (n node) boundedExtension() lab.Result {
	ctx, cancel := context.WithTimeout(n.t.Context(), 3*time.Minute)
	defer cancel()
	r, err := n.RunExtension(ctx)
	if err != nil {
		r.ExitCode, r.Stderr = -1, err.Error()
	}
	return r
}

func (n node) agent(args ...string) lab.Result {
	return fixture.Must(n.RunAgent(n.t.Context(), args...))
}

func wantSuccess(t *testing.T, results ...lab.Result) {
	t.Helper()
	for _, r := range results {
		if r.ExitCode != 0 {
			t.Fatalf("exit %d:\n%s%s", r.ExitCode, r.Stdout, r.Stderr)
		}
		for line := range strings.Lines(r.Stdout) {
			if strings.HasPrefix(line, "changed   etcd  ") || strings.HasPrefix(line, "Provisioned") {
				t.Log(strings.Join(strings.Fields(line), " "))
			}
		}
	}
}

func (n node) kubectl(args string) string {
	return n.sh("kubectl --kubeconfig /etc/kubernetes/admin.kubeconfig " + args)
}
