package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"keelson/agent/cri"
	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/report"
	"keelson/agent/resource"
	"keelson/agent/systemd"
	"keelson/agent/wait"
	"keelson/manifests"
	"keelson/steps"
)

const (
	// reportTime lets the extension's handler write its status, which Azure would otherwise wait for in vain.
	reportTime, windowsReportTime = 5 * time.Second, 30 * time.Second

	systemctl = "/usr/bin/systemctl"
)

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
			if release != nil { // until the shutdown's signal, as a run that came between would give the turn back
				<-command.Context().Done()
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

// A descent is how a node goes down.
type descent struct {
	// turn is nil on a node that takes none.
	turn      *etcd.Turn
	stopsPods bool
}

func (r *reboot) descent(ctx context.Context, h *host.Host) (descent, error) {
	n, _, err := r.load(h)
	if err != nil {
		return descent{}, failure.ConfigInvalid.Wrap(err)
	}
	if !(manifests.Node{Node: n}).RebootsInTurn() {
		// The user's own settings may have the kubelet end the pods at a shutdown.
		own, _ := n.Kubelet.Flags.Lookup("--config-dir")
		return descent{stopsPods: own == "" && !inAPod(h)}, nil
	}
	facts, err := knownFacts(ctx, h, n)
	if err != nil {
		return descent{}, err
	}
	planned, err := steps.Plan(n, facts, steps.Request{})
	if err != nil {
		return descent{}, err
	}
	turn, ok := planned.Turn.(*etcd.Turn)
	if !ok {
		return descent{}, errors.New("a master's plan has no turn")
	}
	return descent{turn: turn, stopsPods: !inAPod(h)}, nil
}

// inAPod reports whether this process would end with the pods, as it does when one has entered the host.
func inAPod(h *host.Host) bool {
	cgroups, _ := h.ReadFile("/proc/self/cgroup") // Windows has none, and stops no pod
	// Only in a cgroup namespace of its own is a process at the root.
	return strings.Contains(string(cgroups), "kubepods") || string(cgroups) == "0::/\n"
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

// goDown makes one try at starting the reboot.
func (d descent) goDown(ctx context.Context, h *host.Host) error {
	if onWindows {
		return failure.RebootFailed.Wrap(h.System().Reboot())
	}
	if err := h.PackagesIdle(); err != nil {
		return err
	}
	if d.turn != nil {
		if err := d.turn.TakeForReboot(ctx, h); err != nil {
			return err
		}
	}
	// From here on the node must come back by itself, so nothing ends the work halfway.
	ctx, cancel := wait.Shield(ctx, 3*time.Minute)
	defer cancel()
	if d.stopsPods {
		stopPods(ctx, h)
	}
	_, err := h.Run(ctx, systemctl, "reboot")
	if err == nil {
		return nil
	}
	// The shutdown may have ended the very program that asked for it.
	if state, _ := h.Run(ctx, systemctl, "is-system-running"); strings.TrimSpace(state) == "stopping" {
		return nil
	}
	return failure.RebootFailed.Wrap(err) // a turn stays until a run has seen this master serve
}

// stopPods ends the pods, as a shutdown would wait 90 seconds for any that ignores its signal. On a master
// it would also stop etcd while the load balancers still send callers. Whatever fails here is left to the shutdown.
func stopPods(ctx context.Context, h *host.Host) {
	ctx, cancel := context.WithTimeout(ctx, 150*time.Second)
	defer cancel()
	wait.Say(ctx, "letting the pods finish")
	if resource.Suspend(ctx, h, &systemd.Manager{}, manifests.KubeletUnit) == nil {
		runtime := cri.New(manifests.ContainerdEndpoint)
		// The API server goes first, as it may need the KMS plugin to the last.
		_ = runtime.StopNamed(ctx, manifests.APIServer)
		_ = runtime.StopPods(ctx, false)
	}
}
