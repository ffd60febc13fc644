package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/report"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/manifests"
)

// reportTime lets the extension's handler write its status, which Azure would otherwise wait for in vain.
const reportTime, windowsReportTime = 5 * time.Second, 30 * time.Second

type reboot struct {
	nodeFlags
	ifRequired, scheduled, newNode bool
}

// rebootReport is what the command prints, unless it fails.
type rebootReport struct {
	ExitCode  int  `json:"exitCode"`
	Rebooting bool `json:"rebooting"`
}

func (s *session) rebootCommand() *cobra.Command {
	var r reboot
	command := &cobra.Command{
		Use: "reboot", Short: "Reboot this node; one of several masters waits for its turn", Args: cobra.NoArgs,
		Long: `Reboot this node; one of several masters waits for its turn.

Such a master goes only when all the others are healthy, and keeps the turn until it
serves again. Any node first lets the agent and the package manager finish. Pods are
stopped, and not evicted: run kubectl drain before.`,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := r.check(command); err != nil {
				return err
			}
			progress := s.progress(false)
			release, err := r.run(command.Context(), progress)
			progress.Close()
			switch {
			case err != nil:
				s.finish(failed("reboot", interrupted(command.Context(), err)))
			case s.output == "json":
				_ = report.JSON(s.stdout, rebootReport{Rebooting: release != nil}) // the exit code still tells
			case release == nil:
				fmt.Fprintln(s.stdout, "No reboot is due.")
			default:
				fmt.Fprintln(s.stdout, "Rebooting.")
			}
			if release != nil {
				awaitShutdown(command.Context(), &host.Host{Log: zap.NewNop()})
				release()
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.DurationVar(&r.timeout, "timeout", time.Hour, "how long to wait for the turn")
	flags.BoolVar(&r.ifRequired, "if-required", false, "only if an update needs it, as "+host.RebootRequired+" says")
	flags.BoolVar(&r.scheduled, "scheduled", false, "as the timer does: only if required, on one of several masters, and unless "+manifests.NoRebootFile+" exists")
	flags.BoolVar(&r.newNode, "new-node", false, "as a first run does: only if required, once the extension has ended, and without a turn")
	flags.Lookup("new-node").Hidden = true
	return command
}

// run returns nil if no reboot is due. Otherwise the machine is going down, and the lock of runs is held.
func (r *reboot) run(ctx context.Context, progress plan.Watcher) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	h := &host.Host{Log: zap.NewNop()}
	if err := fitToProvision(h); err != nil {
		return nil, err
	}
	due := func() bool {
		asked := !r.ifRequired && !r.scheduled && !r.newNode
		required := h.Exists(host.RebootRequired) || resource.PendingFeatures(h) != nil
		return asked || required && (!r.scheduled || !h.Exists(manifests.NoRebootFile))
	}
	if !due() {
		return nil, nil
	}
	var way descent
	if r.newNode {
		err = afterExtension(ctx, h)
	} else if way, err = r.descent(ctx, h); way.turn == nil && r.scheduled {
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	err = watched(ctx, progress, "reboot", func(ctx context.Context) error {
		// The lock is not kept between tries: mending another master may need a run here.
		return wait.Polite.Until(ctx, func() error {
			if !due() {
				return nil
			}
			lock := flock.New(h.Path(resource.RunLock))
			err := acquire(ctx, lock)
			if err == nil {
				err = way.goDown(ctx, h)
			}
			if release = func() { _ = lock.Close() }; err != nil {
				release()
				release = nil
			}
			return err
		})
	})
	return release, err
}

func afterExtension(ctx context.Context, h *host.Host) (err error) {
	pause := reportTime
	if onWindows {
		pause, err = windowsReportTime, afterWindowsExtension(ctx, h)
	} else {
		lock := flock.New(resource.ExtensionLock)
		defer lock.Close()
		err = acquire(ctx, lock)
	}
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
