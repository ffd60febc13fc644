package resource

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/probe"
	"keelson/agent/systemd"
	"keelson/agent/wait"
)

const unitFolder = "/etc/systemd/system/"

// UnitFile is a unit's definition.
func UnitFile(name string, content []byte) File {
	return File{Path: unitFolder + name, Content: content, Access: Public}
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
	// CrashesLate is set if it may pass that check, and only then find that it cannot run.
	CrashesLate bool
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
	case state.Active && time.Since(state.Ready) < settleTime && u.Systemd.Restarts(ctx, u.Name) > 0:
		return nil, u.stays(ctx, env, state.Began)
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
		// After a first start, later steps wait for its work. After another, they find that of the one before.
		if state.HasRun && (u.CrashesLate || !state.Active && u.Healthy != nil) {
			return u.stays(ctx, env, began)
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
	} else if errors.Is(err, context.DeadlineExceeded) && time.Since(began) > settleTime {
		return u.slow(began)
	}
	return err
}

// slow is the cause while a unit has neither become ready nor stopped.
func (u Unit) slow(since time.Time) error {
	kind := u.Fails
	if kind == failure.RuntimeFailed {
		kind = failure.RuntimeSlow
	}
	return wait.Transient(kind.New("%s has been starting for %.0f s, and has not said that it is ready", u.Name, time.Since(since).Seconds()))
}

// settleTime is how long a program that says it is ready may take to find that it cannot run.
const settleTime = 1500 * time.Millisecond

// stays is await for a unit that may be about to stop.
func (u Unit) stays(ctx context.Context, env plan.Env, since time.Time) error {
	if err := u.await(ctx, env, since); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(settleTime):
		return u.crashed(ctx, env, since)
	}
}

func (u Unit) await(ctx context.Context, env plan.Env, since time.Time) error {
	if u.Healthy == nil {
		return nil
	}
	const patience = 5 * time.Second
	looked := time.Now()
	return u.While(ctx, env, since, func(ctx context.Context) error {
		brief, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err := u.Healthy(brief)
		if !wait.IsTransient(err) || time.Since(looked) < patience/2 && !wait.IsOnce(ctx) {
			return err
		}
		// A program that cannot have the port of its health check goes on without it, and complains now and then.
		looked = time.Now()
		return cmp.Or(probe.Squatter(u.program(), u.log(ctx, env, looked.Add(-3*patience))), err)
	})
}

// While waits for something that the unit should bring about, and fails at once,
// with the reason from its log, if the unit crashes instead.
func (u Unit) While(ctx context.Context, env plan.Env, since time.Time, done func(context.Context) error) error {
	// Asking systemd costs more than most checks, and a crash shows for the two seconds until the restart.
	const often = 500 * time.Millisecond
	var asked time.Time
	return wait.Brisk.Until(ctx, func() error {
		err := done(ctx)
		if wait.IsTransient(err) && time.Since(asked) >= often {
			asked = time.Now()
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
	log := u.log(ctx, env, since)
	line := host.LastError(log)
	return cmp.Or(probe.Squatter(u.program(), log), probe.Behind(u.program(), line), u.Fails.New("%s: %s", u.Name, line))
}

func (u Unit) program() string { return strings.TrimSuffix(u.Name, ".service") }

func (u Unit) log(ctx context.Context, env plan.Env, since time.Time) string {
	if wait.Ended(ctx) {
		var cancel context.CancelFunc
		ctx, cancel = probe.Aside(ctx)
		defer cancel()
	}
	return systemd.Log(ctx, env.Host, u.Name, since)
}
