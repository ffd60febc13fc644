package resource

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/wait"
	"keelson/agent/windows"
)

// serviceEntry is a service's registration.
type serviceEntry windows.ServiceConfig

func (e serviceEntry) Spec() plan.Spec {
	return plan.Spec{Name: "registration of the service " + e.Name, Effect: plan.OnSystem}
}

func (e serviceEntry) String() string {
	start := "on demand"
	if e.Disabled {
		start = "disabled"
	} else if e.AtBoot {
		start = "at boot"
	}
	return fmt.Sprintf("command: %s\ndescription: %s\nneeds: [%s]\nstart: %s\nagain after a failure: %s\n",
		e.Command, e.Description, strings.ToLower(strings.Join(e.Needs, ", ")), start, e.Retries)
}

func (e serviceEntry) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	found, err := serviceOf(env, e.Name)
	if err != nil {
		return nil, err
	}
	summary, old := "register", ""
	if found.Name != "" {
		summary, old = "update", serviceEntry(found.ServiceConfig).String()
	}
	if old == e.String() {
		return nil, nil
	}
	return &plan.Change{Summary: summary, Diff: udiff.Unified(e.Name, e.Name, old, e.String()), Apply: func(ctx context.Context) error {
		if found.Name != "" && found.Command != e.Command { // an image's own, which would go on running
			if _, err := stopService(ctx, env, e.Name); err != nil {
				return err
			}
		}
		return serviceError("registering", e.Name, env.System().PutService(windows.ServiceConfig(e)))
	}}, nil
}

func (e serviceEntry) Removal(_ context.Context, env plan.Env) (*plan.Change, error) {
	if found, err := serviceOf(env, e.Name); err != nil || found.Command != e.Command {
		return nil, err
	}
	return &plan.Change{Summary: "delete", Apply: func(ctx context.Context) error {
		if _, err := stopService(ctx, env, e.Name); err != nil {
			return err
		}
		return serviceError("deleting", e.Name, env.System().DeleteService(e.Name))
	}}, nil
}

// A BuiltinService is one that a feature of Windows brings. It runs now and at every boot.
// The node works without it, so a failure to start it is a warning.
type BuiltinService struct {
	Name string
	// Off stops it instead, if it was the agent that switched it on.
	Off bool
}

// Spec implements plan.Resource.
func (b BuiltinService) Spec() plan.Spec {
	return plan.Spec{Name: "Windows' service " + b.Name, Effect: plan.OnSystem}
}

func (b BuiltinService) markFile() string { return "/var/lib/keelson/switched-on/" + b.Name }

// Observe implements plan.Resource.
func (b BuiltinService) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	if b.Off {
		return b.Removal(ctx, env)
	}
	found, err := serviceOf(env, b.Name)
	if err != nil || found.AtBoot && found.State == windows.Running {
		return nil, asWarning(ctx, err)
	}
	return &plan.Change{Summary: "start, now and at boot", Apply: func(ctx context.Context) error {
		return asWarning(ctx, b.switchOn(ctx, env, found))
	}}, nil
}

func (b BuiltinService) switchOn(ctx context.Context, env plan.Env, found windows.Service) error {
	if !found.AtBoot {
		if err := env.WriteFile(b.markFile(), []byte{}, Public); err != nil {
			return err
		}
	}
	if err := env.System().StartAtBoot(b.Name, true); err != nil {
		return serviceError("enabling", b.Name, err)
	}
	return startService(ctx, env, b.Name)
}

// Removal switches off what the agent switched on.
func (b BuiltinService) Removal(_ context.Context, env plan.Env) (*plan.Change, error) {
	found, err := serviceOf(env, b.Name)
	if err != nil || found.Name == "" || !env.Exists(b.markFile()) {
		return nil, err
	}
	return &plan.Change{Summary: "stop, now and at boot", Apply: func(ctx context.Context) error {
		_, err := stopService(ctx, env, b.Name)
		if err = cmp.Or(err, serviceError("disabling", b.Name, env.System().StartAtBoot(b.Name, false))); err != nil {
			return err
		}
		return env.Remove(b.markFile())
	}}, nil
}

// serviceOf returns a service that is not registered as a stopped one without a name.
func serviceOf(env plan.Env, name string) (windows.Service, error) {
	found, err := env.System().Service(name)
	return *cmp.Or(found, &windows.Service{}), serviceError("looking at", name, err)
}

func serviceError(doing, name string, err error) error {
	if err == nil {
		return nil
	}
	return failure.ServiceFailed.New("%s %s: %w", doing, name, err)
}

// steady waits until a service is neither starting nor stopping.
func steady(ctx context.Context, env plan.Env, name string) (found windows.Service, err error) {
	err = wait.Brisk.Until(ctx, func() (err error) {
		if found, err = serviceOf(env, name); found.State == windows.Starting || found.State == windows.Stopping {
			return wait.Transient(failure.ServiceFailed.New("%s has not finished starting or stopping", name))
		}
		return err
	})
	return found, err
}

func startService(ctx context.Context, env plan.Env, name string) error {
	if _, err := steady(ctx, env, name); err != nil {
		return err
	}
	if err := env.System().StartService(name); err != nil {
		return serviceError("starting", name, err)
	}
	found, err := steady(ctx, env, name)
	if err == nil && found.State != windows.Running {
		return failure.ServiceFailed.New("%s ended at once, with the code %d", name, found.Failure)
	}
	return err
}

// stopService stops a service, after those that need it, which it returns.
func stopService(ctx context.Context, env plan.Env, name string) (dependents []string, err error) {
	if dependents, err = env.System().Dependents(name); err != nil {
		return nil, serviceError("looking at", name, err)
	}
	for _, name := range append(slices.Clone(dependents), name) {
		if err := wait.Brisk.Until(ctx, func() error {
			found, err := steady(ctx, env, name)
			if err != nil || found.State == windows.Stopped {
				return err
			}
			return cmp.Or(serviceError("stopping", name, env.System().StopService(name)), wait.Transient(failure.ServiceFailed.New("%s has not stopped", name)))
		}); err != nil {
			return nil, err
		}
	}
	return dependents, nil
}
