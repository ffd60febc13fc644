// Package upgrade takes a live cluster from the model that it runs to another.
package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keelson/agent/failure"
	"keelson/agent/input"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm"
	"keelson/cmd/keelson/internal/cluster"
	"keelson/cmd/keelson/internal/deploy"
	"keelson/cmd/keelson/internal/deploy/azure"
	"keelson/cmd/keelson/internal/deploy/nodes"
	"keelson/cmd/keelson/internal/deploy/rollout"
	"keelson/cmd/keelson/internal/diff"
)

// Options are the command's own flags.
type Options struct {
	// Force goes past the rules on Kubernetes' versions and on the masters' health. With
	// nothing else to do, it runs the agent on every machine again.
	Force            bool
	ControlPlaneOnly bool
	// AllowDrift goes past changes to Azure resources that an upgrade does not make.
	AllowDrift bool
	DryRun     bool

	MachineTimeout, DrainTimeout time.Duration
}

type upgrade struct {
	s *deploy.Session
	situation
	decision

	// fromFile is where from was read, and known says that Azure names that very model.
	fromFile string
	known    bool
	// adopt says that the folder's history lacks from, and unfinished that an earlier upgrade did not end.
	adopt, unfinished bool

	// nodes is nil while the API cannot be reached, and live then empty.
	nodes    *nodes.Client
	live     map[string]*corev1.Node
	machines []azure.Machine
	// etcdMoved is the masters' model with the new etcd and nothing else new, if their minor versions differ.
	etcdMoved *cluster.Cluster
	again     string
	report    *Report
}

// Run upgrades the session's cluster to its model. It returns its report also with most errors.
func Run(ctx context.Context, s *deploy.Session, options Options) (*Report, error) {
	u := &upgrade{s: s, situation: situation{Options: options}}
	if err := u.reach(ctx); err != nil {
		return nil, err
	}
	if err := u.plan(ctx); err != nil || u.DryRun {
		return u.report, err
	}
	s.Say("%s", u.report.plan())
	err := u.apply(ctx)
	u.report.Finished = err == nil
	return u.report, err
}

// reach builds the models and, if it can, connects to the API.
func (u *upgrade) reach(ctx context.Context) (err error) {
	if err := u.loadModels(); err != nil {
		return err
	}
	if u.nodes, err = u.s.ConnectAPI(ctx, u.from); err != nil {
		// The upgrade may be the remedy: for a master that it has broken, or for ranges that shut the user out.
		if !u.unfinished && !u.Force && !u.changesRanges() || ctx.Err() != nil {
			return err
		}
		u.s.Say("going on without the API for now: %v", err)
	}
	return nil
}

// plan changes nothing.
func (u *upgrade) plan(ctx context.Context) error {
	if err := u.learn(ctx); err != nil {
		return err
	}
	u.decision = u.decide()
	u.checkKnown()
	for _, line := range u.warnings.Lines() {
		u.s.Say("warning: %s", line)
	}
	if len(u.refusals) > 0 {
		return failure.UpgradeRefused.Wrap(u.refusals)
	}
	if err := u.checkAzure(ctx); err != nil {
		return err
	}
	if err := u.buildEtcdStep(); err != nil {
		return err
	}
	return u.preview(ctx)
}

func (u *upgrade) changesRanges() bool {
	return !slices.Equal(u.from.Model.Kubernetes().AuthorizedIPRanges, u.to.Model.Kubernetes().AuthorizedIPRanges)
}

// checkKnown refuses to guess what has changed.
func (u *upgrade) checkKnown() {
	const lacks = "the folder's history lacks the model that the cluster runs"
	switch {
	case u.known:
	case u.runsFrom() && rollout.Recorded(u.s.Azure, u.s.Resources).Running == "":
		u.warnings.Add("", "%s; the nodes have the configs of %s, which is taken to describe the Azure resources too", lacks, u.fromFile)
	default:
		u.allow(u.AllowDrift, driftFlag, input.Problems{{Message: fmt.Sprintf(
			"%s, so what %s changes cannot be checked; use the folder from which the cluster was last changed, or undo the edits and give them with --set", lacks, u.fromFile)}})
	}
}

// checkAzure finds beforehand what Azure would refuse halfway.
func (u *upgrade) checkAzure(ctx context.Context) error {
	roles := slices.Clone(u.resized)
	if u.grow {
		roles = append(roles, apimodel.MasterRole)
	}
	if len(roles) > 0 {
		if err := u.s.CheckOffered(ctx, u.to, roles...); err != nil {
			return err
		}
	}
	if u.securityRules {
		if _, err := readSecurityGroup(ctx, u.s.Azure, u.s.Azure.Versions.Network, u.to); err != nil {
			return err
		}
	}
	return u.s.CheckBundle(u.to, u.roles()...)
}

// roles returns those that this upgrade reaches, masters first.
func (u *upgrade) roles() []string {
	names := []string{apimodel.MasterRole}
	for _, pool := range u.to.Model.Pools {
		if !u.ControlPlaneOnly {
			names = append(names, pool.Name)
		}
	}
	return names
}

func (u *upgrade) buildEtcdStep() (err error) {
	if u.masters == nil || minors(mastersOf(u.masters).Versions.Etcd, mastersOf(u.to).Versions.Etcd) <= 0 {
		return nil
	}
	u.etcdMoved, err = u.s.Build(func(m *apimodel.Model) { *m = *withEtcdOf(m, u.masters.Model) })
	return err
}

func (u *upgrade) request(to, back *cluster.Cluster, roles ...string) rollout.Request {
	if back != nil {
		back = new(*back)
		back.Agents = u.to.Agents // which are the ones that have been published
	}
	return rollout.Request{
		Azure: u.s.Azure, Nodes: u.nodes, To: to, Back: back, Roles: roles,
		Drain: func(role string) bool { return slices.Contains(u.drained, role) }, Resize: u.resized,
		Again: u.again, Refresh: u.s.Options.AgentURL != "", MachineTimeout: u.MachineTimeout, DrainTimeout: u.DrainTimeout,
	}
}

// mastersWayBack returns what a master that fails is given, or else why there is nothing.
func (u *upgrade) mastersWayBack() (back *cluster.Cluster, whyNot string) {
	if back = cmp.Or(u.etcdMoved, u.masters); back == nil {
		return nil, "the folder's history lacks the model that it runs"
	} else if whyNot = noWayBack(mastersOf(back), mastersOf(u.to)); whyNot != "" {
		return nil, whyNot
	}
	return back, ""
}

func (u *upgrade) preview(ctx context.Context) error {
	planned, err := rollout.Preview(ctx, u.request(u.to, nil, u.roles()...))
	if err == nil && u.Force && planned.Count(rollout.Pending) == 0 && !u.unfinished {
		u.again = time.Now().String()
		planned, err = rollout.Preview(ctx, u.request(u.to, nil, u.roles()...))
	}
	if err != nil {
		return err
	}
	if err := u.checkMasters(ctx, planned); err != nil {
		return err
	}
	changes, err := diff.Clusters(u.from, u.to)
	u.report = &Report{
		From: oldest(u.running.apiServers), To: u.to.Model.Orchestrator.Version, DryRun: u.DryRun,
		Diff: changes, Machines: planned.Machines,
	}
	for _, s := range u.steps() {
		if s.title != "" {
			u.report.Steps = append(u.report.Steps, s.title)
		}
	}
	return err
}

func (u *upgrade) apply(ctx context.Context) (err error) {
	if u.to, err = u.s.Publish(ctx, u.to, u.roles()...); err != nil {
		return err
	}
	if u.adopt {
		// Saving the new model would otherwise replace the only copy of the old.
		if err := u.s.KeepInHistory(u.from); err != nil {
			return err
		} else if err := u.s.Record(ctx, u.from); err != nil {
			return err
		}
		u.known = true
	}
	if err := u.s.Save(u.to); err != nil {
		return err
	}
	if len(u.report.Steps) > 0 || u.nodes == nil {
		if err := rollout.Begin(ctx, u.s.Azure, u.to); err != nil {
			return err
		}
	}
	if u.nodes == nil {
		if err := u.restoreAPI(ctx); err != nil {
			return err
		}
	}
	for _, s := range u.steps() {
		if err := s.do(ctx); err != nil {
			return err
		}
	}
	if u.ControlPlaneOnly {
		u.again = ""
		all, err := rollout.Preview(ctx, u.request(u.to, nil))
		if behind := all.Count(rollout.Pending); err != nil || behind > 0 {
			u.report.WorkersBehind = behind
			return err
		}
	}
	return u.s.Record(ctx, u.to)
}

// roll runs a rollout, and puts its outcomes in the report.
func (u *upgrade) roll(ctx context.Context, request rollout.Request) error {
	result, err := rollout.Run(ctx, request)
	u.report.update(result)
	return err
}

// restoreAPI does only what may bring the API back, and then plans again with what that says.
func (u *upgrade) restoreAPI(ctx context.Context) (err error) {
	if u.changesRanges() {
		if err := u.applySecurityRules(ctx); err != nil {
			return err
		}
		u.nodes, _ = u.s.ConnectAPI(ctx, u.to) // the masters may be the cause after all
	}
	if u.nodes == nil {
		if err := u.mendMasters(ctx); err != nil {
			return err
		} else if u.nodes, err = u.s.ConnectAPI(ctx, u.to); err != nil {
			return err
		}
	}
	return u.plan(ctx)
}

// mendMasters changes those whose extension has failed, or with --force all.
func (u *upgrade) mendMasters(ctx context.Context) error {
	back, _ := u.mastersWayBack()
	request := u.request(u.to, back, apimodel.MasterRole)
	if u.etcd {
		request = u.etcdRequest()
	}
	request.OnlyFailed = !u.Force
	return u.roll(ctx, request)
}

func (u *upgrade) send(ctx context.Context, part arm.Part) error {
	part.Role = apimodel.MasterRole
	return rollout.Send(ctx, u.s.Azure, u.to, part)
}
