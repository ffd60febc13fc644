package resource

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/probe"
	"keelson/agent/wait"
	"keelson/agent/windows"
)

// retryTime is how soon Windows starts a program again that has stopped by itself.
const retryTime = 5 * time.Second

// A WindowsService runs, on the current content of every file that it reads. Its program
// is a plain one, which the agent hosts. Install comes before it in a plan.
type WindowsService struct {
	Name, Description string
	// Program, Dir, EnvFile and Path are the plan's paths. Args and Env are passed as they are, and shown.
	Program   string
	Args, Env []string
	// Dir is the working folder, if it matters.
	Dir string
	// EnvFile has more variables, which may be secret.
	EnvFile string
	// Path lists folders to search before the system's.
	Path []string
	// AtBoot has Windows start it. Otherwise the agent's run at boot does, in the plan's order.
	AtBoot bool
	// Names lists the files that it uses, beside its program, its definition and EnvFile.
	Names []plan.Ref
	// Makes lists what exists once it runs.
	Makes []string
	// Fails is the failure when it stops by itself.
	Fails failure.Kind
	// Healthy, if set, returns nil once it works. It is asked on every run.
	Healthy func(context.Context) error
}

// Install returns the resources that define and register the service, and do not start it.
func (s WindowsService) Install() []plan.Resource { return s.install(false, retryTime) }

func (s WindowsService) install(once bool, retries ...time.Duration) []plan.Resource {
	definition := windows.Definition{Program: windows.Native(s.Program), Args: s.Args, Env: s.Env, Once: once}
	if s.EnvFile != "" {
		definition.EnvFile = windows.Native(s.EnvFile)
	}
	if s.Dir != "" {
		definition.Dir = windows.Native(s.Dir)
	}
	for _, folder := range s.Path {
		definition.Path = append(definition.Path, windows.Native(folder))
	}
	text, _ := json.MarshalIndent(definition, "", "  ") // strings always encode
	return []plan.Resource{
		File{Path: windows.DefinitionFile(s.Name), Content: append(text, '\n'), Access: Public},
		serviceEntry{
			Name: s.Name, Description: s.Description, AtBoot: s.AtBoot, Retries: retries,
			Command: `"` + windows.Native(windows.Agent) + `" ` + windows.HostCommand + " " + s.Name,
		},
	}
}

// WindowsBoot returns the agent's own services: the run at each boot, which Windows repeats
// until it succeeds, and the one that a WindowsReboot starts.
func WindowsBoot() []plan.Resource {
	boot := WindowsService{Name: windows.BootService, Description: "Keelson's agent, at boot", Program: windows.Agent, Args: []string{"provision"}, AtBoot: true}
	reboot := WindowsService{Name: windows.RebootService, Description: "Keelson's reboot of a new node", Program: windows.Agent, Args: []string{"reboot", "--new-node"}}
	return append(boot.install(true, 15*time.Second, time.Minute, 5*time.Minute), reboot.install(true)...)
}

// Spec implements plan.Resource.
func (s WindowsService) Spec() plan.Spec {
	by := "the service " + s.Name
	names := slices.Concat(s.Names, []plan.Ref{{Path: windows.DefinitionFile(s.Name), By: by}, {Path: s.Program, By: by}})
	if s.EnvFile != "" {
		names = append(names, plan.Ref{Path: s.EnvFile, By: by})
	}
	return plan.Spec{Name: "service " + s.Name, Effect: plan.OnSystem, Program: true, Names: names, Makes: s.Makes}
}

// Observe implements plan.Resource.
func (s WindowsService) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	found, err := serviceOf(env, s.Name)
	if err != nil {
		return nil, err
	}
	outdated, summary := env.Outdated(), "start"
	switch running := found.State == windows.Running; {
	case running && len(outdated) > 0:
		summary = "restart, as it reads " + strings.Join(outdated, ", ")
	case running && env.DryRun:
		return nil, nil
	case running:
		_, failed := s.lives(env)
		return nil, s.await(ctx, env, time.Now(), time.Since(failed.Ended) < retryTime+settleTime)
	}
	return &plan.Change{Summary: summary, Apply: func(ctx context.Context) error {
		began := time.Now()
		if err := s.start(ctx, env, len(outdated) > 0); err != nil {
			return err
		}
		if err := env.Restarted(); err != nil {
			return err
		}
		return s.await(ctx, env, began, found.HasRun || s.Healthy == nil)
	}}, nil
}

// Examine implements plan.Examiner. A run would just start a service that is down.
func (s WindowsService) Examine(ctx context.Context, env plan.Env) (*plan.Change, error) {
	found, err := serviceOf(env, s.Name)
	switch latest, _ := s.lives(env); {
	case err != nil:
		return nil, err
	case found.State != windows.Stopped:
		if err := s.crashed(env, time.Now().Add(-retryTime-settleTime)); err != nil {
			return nil, err
		}
	case found.Failure != 0 || found.HasRun && latest.Failure != "":
		return nil, s.crashed(env, time.Time{})
	case found.HasRun:
		return nil, failure.UnitStopped.New("%s has run since the boot, and was stopped without a crash", s.Name)
	}
	return s.Observe(ctx, env)
}

// Removal stops the service. Its registration is another resource.
func (s WindowsService) Removal(_ context.Context, env plan.Env) (*plan.Change, error) {
	if found, err := serviceOf(env, s.Name); err != nil || found.State == windows.Stopped {
		return nil, err
	}
	return &plan.Change{Summary: "stop", Apply: func(ctx context.Context) error {
		_, err := stopService(ctx, env, s.Name)
		return err
	}}, nil
}

func (s WindowsService) start(ctx context.Context, env plan.Env, restart bool) (err error) {
	began := time.Now()
	wait.Say(ctx, "starting "+s.Name)
	var dependents []string
	if restart {
		// Windows stops no service that others need, so any such of the image's go too, and must come back.
		var cancel context.CancelFunc
		ctx, cancel = wait.Shield(ctx, 2*time.Minute)
		defer cancel()
		if dependents, err = stopService(ctx, env, s.Name); err != nil {
			return err
		}
	}
	if err := startService(ctx, env, s.Name); err != nil {
		return cmp.Or(s.crashed(env, began), err)
	}
	for _, name := range slices.Backward(dependents) {
		_ = env.System().StartService(name) // its own step says why, if it does not run
	}
	return nil
}

// await returns once the service works. With doubt, it must also go on running for a moment.
func (s WindowsService) await(ctx context.Context, env plan.Env, since time.Time, doubt bool) error {
	const patience = 5 * time.Second
	if s.Healthy != nil {
		if err := s.While(ctx, env, since, func(ctx context.Context) error {
			brief, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			err := s.Healthy(brief)
			if wait.IsTransient(err) && (time.Since(since) > patience/2 || wait.IsOnce(ctx)) {
				// A program that cannot have the port of its health check goes on without it.
				latest, _ := s.lives(env)
				return cmp.Or(probe.Squatter(s.Name, latest.Output), err)
			}
			return err
		}); err != nil {
			return err
		}
	}
	if !doubt {
		return nil
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(settleTime):
		return s.crashed(env, since)
	}
}

// While waits for something that the service should bring about, and fails at once,
// with the reason from its log, if the service crashes instead.
func (s WindowsService) While(ctx context.Context, env plan.Env, since time.Time, done func(context.Context) error) error {
	return wait.Brisk.Until(ctx, func() error {
		err := done(ctx)
		if wait.IsTransient(err) {
			return cmp.Or(s.crashed(env, since), err)
		}
		return err
	})
}

// crashed returns the failure if the service has stopped by itself, even if Windows has since started it again.
func (s WindowsService) crashed(env plan.Env, since time.Time) error {
	found, _ := serviceOf(env, s.Name)
	latest, failed := s.lives(env)
	kind := cmp.Or(s.Fails, failure.ServiceFailed)
	down := found.State == windows.Stopped && found.Failure != 0
	switch {
	case down && latest.Failure == "": // its host could not write, or was itself ended
		return kind.New("%s: the service ended with the code %d: %s", s.Name, found.Failure, host.LastError(latest.Output))
	case !down && !failed.Ended.After(since):
		return nil
	case strings.TrimSpace(failed.Output) == "":
		return kind.New("%s: %s", s.Name, failed.Failure)
	}
	line := host.LastError(failed.Output)
	return cmp.Or(probe.Squatter(s.Name, failed.Output), probe.Behind(s.Name, line), kind.New("%s: %s", s.Name, line))
}

func (s WindowsService) lives(env plan.Env) (latest, lastFailed windows.Life) {
	log, _ := env.Tail(windows.LogFile(s.Name), 256<<10)
	return windows.Lives(log)
}
