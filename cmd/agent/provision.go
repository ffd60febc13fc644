package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"keelson/agent/config"
	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/input"
	"keelson/agent/plan"
	"keelson/agent/runs"
	"keelson/steps"
)

// A provision is one run of a node's plan, or a rehearsal of one.
type provision struct {
	nodeFlags
	dryRun   bool
	identity host.Identity
	resume   bool
	restore  *etcd.Restore
	// amend, if set, changes the plan once the run has the lock.
	amend func(context.Context, *host.Host, *plan.Plan)
	// origin is that of the plan that was prepared last.
	origin plan.Origin
	// text is its config.
	text []byte
}

func (s *session) provisionCommand() *cobra.Command {
	var p provision
	command := &cobra.Command{
		Use:   "provision",
		Short: "Make this machine match a node config",
		Long: `Make this machine match a node config.

It changes only what differs, so it is safe to run again at any time. It exits 0
once a worker's Node is in the API server, or once a master serves; otherwise it
ends with the cause, the evidence and a remedy. The full log is ` + logFile + `.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("provision takes only flags; for a config, write --config %s", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if err := p.check(command); err != nil {
				return err
			}
			if !command.Flag("resume").Changed {
				p.resume = !command.Flag("timeout").Changed
			}
			s.provision(command.Context(), &p)
			return nil
		},
	}
	flags := command.Flags()
	p.commonFlags(flags, 20*time.Minute)
	flags.BoolVar(&p.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&p.resume, "resume", false, "at the deadline, have the node try again by itself (default: unless --timeout is given)")
	flags.StringVar(&p.root, "root", "", "write the files beneath `DIR`, and start nothing")
	flags.StringVar(&p.identity.Name, "node-name", "", "the node's `NAME` (default: the host's, in lower case)")
	flags.TextVar(&p.identity.Address, "node-ip", netip.Addr{}, "the node's `IP` address (default: that of the default route's interface)")
	return command
}

func (s *session) provision(ctx context.Context, p *provision) {
	// The extension's umask is not ours to rely on, and etcd must be able to enter the folders made here.
	setUmask()
	h := &host.Host{Root: p.root, Log: zap.NewNop()}
	var memory *host.Host
	if !p.dryRun && p.root == "" && fitToProvision(h) == nil {
		memory = &host.Host{Log: zap.NewNop()}
	}
	progress := s.progress(p.dryRun)
	tracker := runs.Track(memory, progress)
	s.underway.Store(&underway{tracker, progress})

	result, release := p.run(ctx, h, tracker)
	result.DryRun = p.dryRun
	h.Log.Info("finished", zap.Int("exitCode", result.ExitCode), zap.Int("changed", result.Changed), zap.Any("failure", result.Failure))
	tracker.End(result, p.origin)
	if release != nil {
		release()
	}
	progress.Close()
	s.finish(result)
}

func (p *provision) check(command *cobra.Command) error {
	if err := p.nodeFlags.check(command); err != nil {
		return err
	}
	if ip := p.identity.Address.Unmap(); ip.IsValid() && (!ip.IsGlobalUnicast() || ip.Zone() != "") {
		return fmt.Errorf("--node-ip %s is not an address that other nodes can reach", ip)
	}
	p.identity.Address = p.identity.Address.Unmap()
	return nil
}

// run changes nothing on the host, its log included, until the plan is known to be good.
// If it has taken the lock, it returns the way to release it.
func (p *provision) run(ctx context.Context, h *host.Host, tracker *runs.Tracker) (_ *plan.Result, release func()) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	before := logSize(h)
	planned, facts, refusal := p.prepare(ctx, h, tracker)
	if refusal != nil {
		return refusal, nil
	}
	if !p.dryRun {
		if p.config != "" && p.root == "" {
			supersede(ctx, h, p.text)
		}
		var after int64
		var err error
		if release, after, err = begin(ctx, h, tracker); err != nil {
			return failed("start", err), release
		}
		if after != before { // another run has worked meanwhile, and may have kept a newer config
			if planned, facts, refusal = p.prepare(ctx, h, tracker); refusal != nil {
				return refusal, release
			}
		}
	}
	if p.amend != nil {
		p.amend(ctx, h, planned)
	}
	h.Log.Info("provisioning", zap.Any("facts", facts))
	result := plan.Runner{Host: h, Watcher: tracker, DryRun: p.dryRun, FilesOnly: p.root != ""}.Run(ctx, planned)
	result.Node = facts.Name
	if !p.dryRun && p.root == "" {
		resumeLater(ctx, h, result, p.resume)
	}
	return result, release
}

// prepare returns the plan, or the result of a run that is refused.
func (p *provision) prepare(ctx context.Context, h *host.Host, progress plan.Watcher) (_ *plan.Plan, facts host.Facts, _ *plan.Result) {
	rehearsal := p.dryRun || p.root != ""
	n, text, err := p.load(h)
	// What is wrong with a config is worth knowing on any machine, and as any user.
	if _, invalid := errors.AsType[input.Problems](err); !invalid && !rehearsal {
		if err := fitToProvision(h); err != nil {
			return nil, facts, failed("host", err)
		}
	}
	if err != nil {
		return nil, facts, failed("config", failure.ConfigInvalid.Wrap(err))
	}
	if string(n.OS) != runtime.GOOS && !rehearsal {
		return nil, facts, failed("host", failure.HostUnsupported.New("this is %s, and the config is for %s", runtime.GOOS, n.OS))
	}
	if p.restore != nil && n.Role != config.Master {
		return nil, facts, failed("config", errNotMaster)
	}
	if err := watched(ctx, progress, "facts", func(ctx context.Context) (err error) {
		facts, err = h.Gather(ctx, n, p.identity, rehearsal)
		return err
	}); err != nil {
		return nil, facts, failed("facts", err)
	}
	planned, err := steps.Plan(n, facts, steps.Request{Text: text, Restore: p.restore})
	if err != nil {
		return nil, facts, failed("plan", err)
	}
	if err := planned.Guard(h); err != nil {
		return nil, facts, failed("host", err)
	}
	p.origin, p.text = planned.Origin(), text
	return planned, facts, nil
}
