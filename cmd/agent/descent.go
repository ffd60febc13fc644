package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"keelson/agent/cri"
	"keelson/agent/etcd"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/resource"
	"keelson/agent/systemd"
	"keelson/agent/wait"
	"keelson/manifests"
	"keelson/steps"
)

const (
	// inhibitTime covers the 30 seconds for which unattended-upgrades may delay a shutdown.
	inhibitTime = 40 * time.Second

	systemctl = "/usr/bin/systemctl"
)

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
	if shuttingDown(ctx, h) {
		return nil
	}
	return failure.RebootFailed.Wrap(err) // a turn stays until a run has seen this master serve
}

func shuttingDown(ctx context.Context, h *host.Host) bool {
	state, _ := h.Run(ctx, systemctl, "is-system-running") // which fails for all but one answer
	return strings.TrimSpace(state) == "stopping"
}

// awaitShutdown returns when the lock of runs may go. Any sooner, the kubelet would start again, and a run
// could give the turn back. A signal may be the user's, while an inhibitor still delays the shutdown.
func awaitShutdown(ctx context.Context, h *host.Host) {
	// systemd is asked first: by the time of the shutdown's own signal, it may no longer answer.
	if !onWindows {
		ctx, cancel := wait.Shield(ctx, inhibitTime)
		defer cancel()
		_ = wait.Brisk.Until(ctx, func() error { // failing that, the shutdown has been called off
			if !shuttingDown(ctx, h) {
				return wait.Transient(errors.New("the shutdown has not begun"))
			}
			return nil
		})
	}
	<-ctx.Done()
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
