package resource

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"keelson/agent/etcd"
	"keelson/agent/host"
	"keelson/agent/plan"
)

// A Remover is a resource that is taken away by more than deleting the files that it makes.
type Remover interface {
	// Removal returns the change that takes it away, or nil if it is gone. Like Observe, it only looks.
	Removal(ctx context.Context, env plan.Env) (*plan.Change, error)
}

// Without returns the absence of a resource, or nil for one that stays when a node is
// reset: a program, an image, a folder, a login, or anything in the cluster.
func Without(r plan.Resource) plan.Resource {
	spec := r.Spec()
	switch r := r.(type) {
	case Remover:
		return Undo{spec.Name, r.Removal}
	case Optional:
		return Without(r.Resource)
	case Artifact:
		return nil
	case Certificate, StaticPod, PodNetwork, PodAddresses:
	default:
		if !spec.Content {
			return nil
		}
	}
	return Undo{spec.Name, func(_ context.Context, env plan.Env) (*plan.Change, error) { return unlinking(env, spec.Makes...), nil }}
}

// An Undo is the absence of something.
type Undo struct {
	Of      string
	Removal func(context.Context, plan.Env) (*plan.Change, error)
}

// Spec implements plan.Resource.
func (u Undo) Spec() plan.Spec { return plan.Spec{Name: u.Of, Effect: plan.OnSystem} }

// Observe implements plan.Resource.
func (u Undo) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	return u.Removal(ctx, env)
}

// unlinking removes those of some files that exist.
func unlinking(env plan.Env, names ...string) *plan.Change {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !env.Exists(name) })
	if len(names) == 0 {
		return nil
	}
	return &plan.Change{Summary: "remove", Apply: func(context.Context) (err error) {
		for _, name := range names {
			err = cmp.Or(err, env.Remove(name))
		}
		return err
	}}
}

// Deleted is the absence of all that some globs match, folders with their contents.
func Deleted(patterns ...string) plan.Resource {
	return Undo{strings.Join(patterns, ", "), func(_ context.Context, env plan.Env) (*plan.Change, error) {
		found := env.Glob(patterns...)
		if len(found) == 0 {
			return nil, nil
		}
		return &plan.Change{Summary: "remove", Apply: func(context.Context) (err error) {
			for _, name := range found {
				err = cmp.Or(err, env.RemoveAll(name))
			}
			return err
		}}, nil
	}}
}

// Removal implements Remover.
func (e Enabled) Removal(_ context.Context, env plan.Env) (*plan.Change, error) {
	link := e.link(env)
	if _, err := os.Lstat(link); err != nil {
		return nil, nil
	}
	return &plan.Change{Summary: "disable", Apply: func(context.Context) error { return cmp.Or(os.Remove(link), host.SyncFolder(path.Dir(link))) }}, nil
}

// Removal implements Remover. The unit's file is another resource.
func (u Unit) Removal(ctx context.Context, env plan.Env) (*plan.Change, error) {
	if !env.Exists(unitFolder + u.Name) {
		return nil, nil
	} else if !env.DryRun {
		if state, err := u.Systemd.State(ctx, u.Name); err != nil || !state.Active && !state.Starting && !state.Crashed {
			return nil, err
		}
	}
	return &plan.Change{Summary: "stop", Apply: func(ctx context.Context) error { return u.Systemd.Stop(ctx, u.Name) }}, nil
}

// Removal implements Remover.
func (SystemTrust) Removal(ctx context.Context, env plan.Env) (*plan.Change, error) {
	return SystemTrust{}.Observe(ctx, env)
}

// Removal implements Remover. It never deletes data.
func (e EtcdMember) Removal(ctx context.Context, env plan.Env) (*plan.Change, error) {
	stop, err := e.Unit.Removal(ctx, env)
	if hasData, _ := etcd.HasData(env.Host); err != nil || !hasData || e.Master.Count == 1 || stop == nil && !env.Exists(unitFolder+e.Unit.Name) {
		return stop, err
	}
	change := &plan.Change{Summary: "leave the other members, and stop"}
	change.Apply = func(ctx context.Context) error {
		run := &etcd.Run{Master: e.Master, Host: env.Host, Service: &etcdService{unit: e.Unit, env: env}}
		err := run.Leave(ctx)
		change.Summary = strings.Join(append(run.Did, "stop"), "; ")
		if err != nil && !plan.IsWarning(err) {
			return err
		}
		return cmp.Or(e.Unit.Systemd.Stop(ctx, e.Unit.Name), err)
	}
	return change, nil
}
