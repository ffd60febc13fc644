package resource

import (
	"cmp"
	"context"
	"strings"
	"time"

	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// An EtcdMember is this master's etcd, running as a voter of a cluster with a quorum.
type EtcdMember struct {
	Master *etcd.Master
	Unit   Unit
	// Restore, if set, first replaces the cluster's data.
	Restore *etcd.Restore
	// Founding, if set, takes over once a new cluster's etcd runs.
	Founding *LoneFounding
}

// Spec implements plan.Resource.
func (e EtcdMember) Spec() plan.Spec {
	spec := e.Unit.Spec()
	spec.Disruptive = true
	return spec
}

// Observe implements plan.Resource.
func (e EtcdMember) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	hasData, err := etcd.HasData(env.Host)
	if err != nil {
		return nil, err
	}
	run := &etcd.Run{Master: e.Master, Host: env.Host, Service: &etcdService{e.Unit, env, time.Now()}}
	change := &plan.Change{Summary: "found a cluster with the other masters, or join theirs"}
	var restart *plan.Change
	var crash error
	if hasData {
		// A member that has been removed stops at every start, and the run may well mend that.
		restart, crash = e.Unit.Observe(ctx, env)
		if env.DryRun || crash != nil && (wait.IsOnce(ctx) || failure.Of(crash).Kind != e.Unit.Fails) {
			return restart, crash
		}
	}
	if restart != nil {
		state, err := e.Unit.Systemd.State(ctx, e.Unit.Name)
		if err != nil {
			return nil, err
		}
		if run.Stopped = !state.Active; run.Stopped || e.Restore != nil {
			restart = nil // the run starts it, once it knows with which data
		}
	} else if hasData && e.Restore == nil {
		if settled, err := run.Settled(ctx); settled || err != nil {
			return nil, cmp.Or(crash, err)
		}
	}
	// Starting and joining disturb no one, and must not wait for a master whose change has failed.
	change.Harmless = restart == nil
	change.Apply = func(ctx context.Context) error {
		defer func() { change.Summary = cmp.Or(strings.Join(run.Did, "; "), change.Summary) }()
		if e.Restore != nil {
			return run.Restore(ctx, *e.Restore)
		} else if restart != nil {
			run.Did = []string{restart.Summary}
			if err := restart.Apply(ctx); err != nil {
				return err
			}
		}
		if e.Founding == nil || hasData {
			return run.Join(ctx)
		}
		founded, err := run.Found(ctx)
		if founded {
			e.Founding.run.Store(run)
		}
		return err
	}
	return change, nil
}

// etcdService implements etcd.Service.
type etcdService struct {
	unit    Unit
	env     plan.Env
	started time.Time
}

func (s *etcdService) Start(ctx context.Context) error {
	s.started = time.Now()
	if err := s.unit.start(ctx, s.env, true); err != nil {
		return err
	}
	return s.env.Restarted()
}

func (s *etcdService) Stop(ctx context.Context) error { return s.unit.Systemd.Stop(ctx, s.unit.Name) }

func (s *etcdService) Crashed(ctx context.Context) error {
	return s.unit.crashed(ctx, s.env, s.started)
}

// A FoundingRecord says, for good, that the cluster has served.
type FoundingRecord struct {
	Master   *etcd.Master
	Founding *LoneFounding
}

// Spec implements plan.Resource.
func (FoundingRecord) Spec() plan.Spec {
	return plan.Spec{Name: "founding record", Effect: plan.OnSystem}
}

// Observe implements plan.Resource.
func (f FoundingRecord) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	if recorded, err := f.Master.Recorded(env.Host); recorded || err != nil || f.Founding.underway() {
		return nil, err
	}
	return &plan.Change{Summary: "write", Apply: func(ctx context.Context) error { return f.Master.Record(ctx, env.Host) }}, nil
}
