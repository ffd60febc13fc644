package plan_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
)

// fake is a resource that does what a test says.
type fake struct {
	spec    plan.Spec
	observe func(context.Context, plan.Env) (*plan.Change, error)
}

func (f fake) Spec() plan.Spec { return f.spec }

func (f fake) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	return f.observe(ctx, env)
}

type unwatched struct{}

func (unwatched) Status(string, string)    {}
func (unwatched) Finished(plan.StepResult) {}

func step(id string, work func(context.Context) error, needs ...string) plan.Step {
	return plan.Step{ID: id, Needs: needs, Resources: []plan.Resource{fake{plan.Spec{Name: id}, func(context.Context, plan.Env) (*plan.Change, error) {
		return &plan.Change{Apply: work}, nil
	}}}}
}

func takes(d time.Duration, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func runner(t *testing.T) plan.Runner {
	return plan.Runner{Host: &host.Host{Root: t.TempDir(), Log: zap.NewNop()}, Watcher: unwatched{}}
}

func statuses(result *plan.Result) (all []plan.Status) {
	for _, s := range result.Steps {
		all = append(all, s.Status)
	}
	return all
}

func TestAStepStartsOnceItsOwnNeedsAreMet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result := runner(t).Run(t.Context(), &plan.Plan{Steps: []plan.Step{
			step("slow", takes(10*time.Second, nil)),
			step("quick", takes(time.Second, nil)),
			step("after-quick", takes(time.Second, nil), "quick"),
			step("after-both", takes(time.Second, nil), "slow", "after-quick"),
		}})
		var starts []float64
		for _, s := range result.Steps {
			starts = append(starts, s.Start)
		}
		if !slices.Equal(starts, []float64{0, 0, 1, 10}) || result.Changed != 4 || result.Failure != nil {
			t.Errorf("starts %v, result %+v", starts, result)
		}
	})
}

func TestTheResultNamesOneCause(t *testing.T) {
	waits := func(ctx context.Context) error {
		return wait.Brisk.Until(ctx, func() error { return wait.Transient(failure.APIRefused.New("port 443")) })
	}
	for name, c := range map[string]struct {
		second   func(context.Context) error
		signal   bool
		id, step string
		seconds  float64
	}{
		"a failure stops the rest at once":        {takes(time.Second, failure.DigestMismatch.New("x")), false, "digest-mismatch", "second", 1},
		"a deadline gives what was awaited":       {waits, false, "api-refused", "second", 60},
		"a deadline without a cause says so":      {takes(time.Hour, nil), false, "deadline", "first", 60},
		"a signal is not blamed on what it stops": {waits, true, "interrupted", "first", 5},
		"an error without a kind is a bug":        {takes(0, errors.New("x")), false, "bug", "second", 0},
		"a panic is a bug":                        {func(context.Context) error { panic("x") }, false, "bug", "second", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				if c.signal {
					time.AfterFunc(5*time.Second, cancel)
				}
				result := runner(t).Run(ctx, &plan.Plan{Steps: []plan.Step{
					step("first", takes(time.Hour, nil)), step("second", c.second), step("third", takes(0, nil), "second"),
				}})
				if f := result.Failure; f == nil || f.ID != c.id || f.Step != c.step || result.Seconds != c.seconds || result.Steps[2].Status != plan.Skipped {
					t.Errorf("got %+v after %v s, steps %v", f, result.Seconds, statuses(result))
				}
			})
		})
	}
}

func TestARestartIsOwedUntilItHappens(t *testing.T) {
	r := runner(t)
	var restarted []string
	var killed error
	program := func(name, reads string) plan.Resource {
		spec := plan.Spec{Name: name, Program: true, Effect: plan.OnSystem, Names: []plan.Ref{{Path: reads}}}
		return fake{spec, func(_ context.Context, env plan.Env) (*plan.Change, error) {
			if killed != nil || len(env.Outdated()) == 0 {
				return nil, killed
			}
			return &plan.Change{Apply: func(context.Context) error {
				restarted = append(restarted, name)
				return env.Restarted()
			}}, nil
		}}
	}
	run := func(inner string, access host.Access, want ...string) {
		t.Helper()
		restarted = nil
		r.Run(t.Context(), &plan.Plan{Steps: []plan.Step{{ID: "all", Resources: []plan.Resource{
			resource.File{Path: "/inner", Content: []byte(inner), Access: access},
			resource.File{Path: "/outer", Names: []plan.Ref{{Path: "/inner"}}, Access: resource.Public},
			resource.File{Path: "/other", Access: resource.Public},
			program("a", "/outer"), program("b", "/other"),
		}}}})
		if !slices.Equal(restarted, want) {
			t.Errorf("restarted %v, want %v", restarted, want)
		}
	}
	run("1", resource.Public, "a", "b")
	run("1", resource.Public)
	run("2", resource.Public, "a") // through the file that names it
	run("2", resource.Private)     // a mode is not content

	r.DryRun = true
	run("3", resource.Private)
	r.DryRun = false
	run("2", resource.Private) // the dry run left no debt

	killed = errors.New("killed between the write and the restart")
	run("4", resource.Private)
	killed = nil
	run("4", resource.Private, "a")
	run("4", resource.Private)
}

func TestVerify(t *testing.T) {
	file := func(path string, names ...plan.Ref) plan.Resource { return resource.File{Path: path, Names: names} }
	pod := func(mounts []plan.Mount, names ...plan.Ref) plan.Resource {
		return fake{spec: plan.Spec{Name: "pod", Program: true, Names: names, Mounts: mounts}}
	}
	flag := plan.Ref{Path: "/etc/a", By: "--a"}
	log := plan.Ref{Path: "/log/audit", By: "--log", Output: true}
	for want, resources := range map[string][]plan.Resource{
		"": {
			file("/etc/a"), resource.Folder{Path: "/log"}, resource.HostPath{Path: "/etc/ssl"},
			pod([]plan.Mount{{Path: "/etc"}, {Path: "/log", Writable: true}}, flag, log, plan.Ref{Path: "/etc/ssl/ca.pem"}),
		},
		"--a names /etc/a, which nothing produces":            {resource.Folder{Path: "/etc"}, pod(nil, flag)},
		"key names /etc/b, which nothing produces":            {file("/etc/a", plan.Ref{Path: "/etc/b", By: "key"}), pod(nil, flag)},
		"--a names /etc/a, which pod does not mount":          {file("/etc/a"), pod([]plan.Mount{{Path: "/et"}}, flag)},
		"--log names /log/audit, which pod does not mount":    {resource.Folder{Path: "/log"}, pod([]plan.Mount{{Path: "/log"}}, log)},
		"--a names /etc/a, which may not exist yet":           {pod(nil, flag), file("/etc/a")},
		"--a names a, which is not an absolute path":          {pod(nil, plan.Ref{Path: "a", By: "--a"})},
		"/etc/a is produced twice, by file /etc/a and by fil": {file("/etc/a"), file("/etc/a")},
	} {
		got := (&plan.Plan{Steps: []plan.Step{{ID: "s", Resources: resources}}}).Verify().Error()
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	got := (&plan.Plan{Steps: []plan.Step{
		{ID: "a", Resources: []plan.Resource{file("/etc/a")}},
		{ID: "b", Needs: []string{"c"}, Resources: []plan.Resource{pod(nil, flag)}},
		{ID: "c", Needs: []string{"b"}},
	}}).Verify().Lines()
	want := []string{"the step b needs c, which is not an earlier step", "--a names /etc/a, which may not exist yet when pod starts"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// refusedTurn is a turn that another node has.
type refusedTurn struct{ ended *plan.Failure }

func (*refusedTurn) Take(context.Context, *host.Host, string) error {
	return failure.TurnBlocked.New("another has it")
}

func (r *refusedTurn) End(_ context.Context, failed *plan.Failure) error {
	r.ended = failed
	return nil
}

func TestNothingThatADisruptiveProgramReadsIsWrittenOutOfTurn(t *testing.T) {
	r, turn := runner(t), &refusedTurn{}
	p := &plan.Plan{Turn: turn, Steps: []plan.Step{{ID: "all", Resources: []plan.Resource{
		resource.File{Path: "/other", Access: resource.Public},
		resource.File{Path: "/read", Access: resource.Public},
		fake{
			plan.Spec{Name: "api", Program: true, Disruptive: true, Names: []plan.Ref{{Path: "/read"}}},
			func(context.Context, plan.Env) (*plan.Change, error) { return nil, nil },
		},
	}}}}
	result := r.Run(t.Context(), p)
	if result.ExitCode != failure.TurnBlocked.Exit || turn.ended != result.Failure || r.Host.Exists("/read") || !r.Host.Exists("/other") {
		t.Errorf("got %+v", result)
	}
	r.DryRun = true
	if result := r.Run(t.Context(), p); result.Failure != nil || result.Changed != 1 {
		t.Errorf("a dry run needs no turn, but got %+v", result)
	}
}
