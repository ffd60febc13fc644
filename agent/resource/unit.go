package resource

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/systemd"
	"keelson/agent/wait"
)

const unitFolder = "/etc/systemd/system/"

// UnitFile is a unit's definition.
func UnitFile(name string, content []byte) File {
	return File{Path: unitFolder + name, Content: content, Access: Public}
}

// Enabled has a unit start at boot or, if With is set, whenever that other unit does.
type Enabled struct{ Unit, With string }

// Spec implements plan.Resource.
func (e Enabled) Spec() plan.Spec {
	if e.With != "" {
		return plan.Spec{Name: "start " + e.Unit + " with " + e.With}
	}
	return plan.Spec{Name: "start at boot " + e.Unit}
}

// Observe implements plan.Resource.
func (e Enabled) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	folder := env.Path(unitFolder + cmp.Or(e.With, "multi-user.target") + ".wants")
	link := folder + "/" + e.Unit
	if _, err := os.Lstat(link); err == nil || os.IsPermission(err) {
		return nil, err
	}
	return &plan.Change{Summary: "enable", Apply: func(context.Context) error {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		return os.Symlink(unitFolder+e.Unit, link)
	}}, nil
}

// A Unit runs, on the current content of every file that it reads.
type Unit struct {
	Name    string
	Systemd *systemd.Manager
	// Names lists the programs and files that it uses, beside its own definition.
	Names []plan.Ref
	// Makes lists what exists once it runs.
	Makes []string
	// Fails is the failure when it stops by itself.
	Fails failure.Kind
	// Healthy, if set, returns nil once it works. It is asked on every run.
	Healthy func(context.Context) error
	// Undone, if set, reports that what the unit did when it started is lost.
	Undone func(context.Context, plan.Env) bool
	// NoRestart leaves it running on old files, for a mount that is in use.
	NoRestart bool
}

// Spec implements plan.Resource.
func (u Unit) Spec() plan.Spec {
	names := slices.Concat(u.Names, []plan.Ref{{Path: unitFolder + u.Name, By: "systemd"}})
	return plan.Spec{Name: "unit " + u.Name, Effect: plan.OnSystem, Program: true, Names: names, Makes: u.Makes}
}

// Observe implements plan.Resource.
func (u Unit) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	// Without asking systemd, nothing shows whether a socket or a timer is active.
	silent := strings.HasSuffix(u.Name, ".socket") || strings.HasSuffix(u.Name, ".timer")
	state := systemd.State{Active: systemd.Running(env.Host, u.Name) || silent && env.Exists(unitFolder+u.Name)}
	if !env.DryRun {
		var err error
		if state, err = u.Systemd.State(ctx, u.Name); err != nil {
			return nil, err
		}
	}
	outdated := env.Outdated()
	restart := len(outdated) > 0 && !u.NoRestart
	summary := "start"
	switch {
	case state.Active && restart:
		summary = "restart, as it reads " + strings.Join(outdated, ", ")
	case state.Active && env.DryRun:
		return nil, nil
	case state.Active && u.Undone != nil && u.Undone(ctx, env):
		summary, restart = "restart, as its work has been undone", true
	case state.Active:
		return nil, u.await(ctx, env, time.Now())
	}
	return &plan.Change{Summary: summary, Apply: func(ctx context.Context) error {
		began := time.Now()
		if err := u.start(ctx, env, restart); err != nil {
			return err
		}
		if err := env.Restarted(); err != nil {
			return err
		}
		return u.await(ctx, env, began)
	}}, nil
}

func (u Unit) start(ctx context.Context, env plan.Env, restart bool) error {
	began := time.Now()
	wait.Say(ctx, "starting "+u.Name)
	started, err := u.Systemd.Start(ctx, u.Name, restart)
	if err == nil && !started {
		return u.crash(ctx, env, began)
	}
	return err
}

func (u Unit) await(ctx context.Context, env plan.Env, since time.Time) error {
	if u.Healthy == nil {
		return nil
	}
	return u.While(ctx, env, since, u.Healthy)
}

// While waits for something that the unit should bring about, and fails at once,
// with the reason from its log, if the unit crashes instead.
func (u Unit) While(ctx context.Context, env plan.Env, since time.Time, done func(context.Context) error) error {
	return wait.Brisk.Until(ctx, func() error {
		err := done(ctx)
		if wait.IsTransient(err) {
			return cmp.Or(u.crashed(ctx, env, since), err)
		}
		return err
	})
}

func (u Unit) crashed(ctx context.Context, env plan.Env, since time.Time) error {
	if state, _ := u.Systemd.State(ctx, u.Name); state.Crashed {
		return u.crash(ctx, env, since)
	}
	return nil
}

func (u Unit) crash(ctx context.Context, env plan.Env, since time.Time) error {
	return u.Fails.New("%s: %s", u.Name, systemd.LastError(ctx, env.Host, u.Name, since))
}
