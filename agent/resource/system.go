package resource

import (
	"context"
	"os"

	"keelson/agent/download"
	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// A User is a system login that cannot sign in.
type User struct{ Name, Home string }

// Spec implements plan.Resource.
func (u User) Spec() plan.Spec { return plan.Spec{Name: "user " + u.Name, Effect: plan.OnSystem} }

// Observe implements plan.Resource.
func (u User) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	if env.Home(u.Name) != "" {
		return nil, nil
	}
	return &plan.Change{Summary: "create", Apply: func(ctx context.Context) error {
		// Unlike useradd, this finishes the work of a killed run and waits for the files' lock.
		_, err := env.Run(ctx, "/usr/bin/systemd-sysusers", "--inline", "u "+u.Name+" - "+u.Name+" "+u.Home)
		return failure.FileFailed.Wrap(err)
	}}, nil
}

// A Package provides a program of the distribution's. The package manager is used
// only if the program is missing, and never upgrades anything else: upgrading the
// guest agent from inside its own extension hangs both.
type Package struct{ Name, Program string }

// Spec implements plan.Resource.
func (p Package) Spec() plan.Spec {
	return plan.Spec{Name: "program " + p.Program, Effect: plan.OnSystem, Makes: []string{p.Program}}
}

// Observe implements plan.Resource.
func (p Package) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	if env.Exists(p.Program) {
		return nil, nil
	}
	return &plan.Change{Summary: "install the package " + p.Name, Apply: func(ctx context.Context) error {
		const apt = "/usr/bin/apt-get"
		if !env.Exists(apt) {
			return failure.ProgramMissing.New("%s (package %s) is missing, and this host has no apt-get", p.Program, p.Name)
		}
		// At first boot unattended upgrades often hold apt's lock; its error names them.
		return wait.Polite.Until(ctx, func() error {
			// dpkg is not stopped halfway by another step's failure.
			whole := context.WithoutCancel(ctx)
			_, err := env.Run(ctx, apt, "update")
			if err == nil {
				_, err = env.Run(whole, apt, "install", "--yes", "--reinstall", "--no-install-recommends", p.Name)
			}
			if err != nil {
				return wait.Transient(failure.ProgramMissing.New("%s is missing: %w", p.Program, err))
			} else if !env.Exists(p.Program) {
				return failure.ProgramMissing.New("the package %s does not provide %s", p.Name, p.Program)
			}
			return nil
		})
	}}, nil
}

// Self is the running agent, installed where its own units can start it.
type Self struct{ Path string }

// Spec implements plan.Resource.
func (s Self) Spec() plan.Spec {
	return plan.Spec{Name: "program " + s.Path, Effect: plan.OnSystem, Makes: []string{s.Path}}
}

// Observe implements plan.Resource.
func (s Self) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	running, err := os.Executable()
	if err != nil || running == s.Path {
		return nil, err
	}
	own, err := download.FileDigest(env.Host, running)
	if installed, _ := download.FileDigest(env.Host, s.Path); err != nil || installed == own {
		return nil, err
	}
	return &plan.Change{Summary: "install from " + running, Apply: func(context.Context) error { return env.CopyFile(running, s.Path, executable) }}, nil
}
