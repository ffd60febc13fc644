package resource

import (
	"context"
	"errors"
	"sync"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/systemd"
	"keelson/agent/wait"
)

// RunLock keeps runs apart. The kernel frees the lock of a run that is killed.
const RunLock = "/run/keelson/lock"

// Suspend stops a unit for no longer than the caller holds RunLock: systemd starts it
// when that is free, and so also if the caller is killed. A shutdown overrules that.
func Suspend(ctx context.Context, h *host.Host, manager *systemd.Manager, unit string) error {
	if _, err := h.Run(ctx, "/usr/bin/systemd-run", "--collect", "--description=Start "+unit+" once the agent has ended",
		"flock", RunLock, "systemctl", "start", "--no-block", unit); err != nil {
		return failure.UnitFailed.Wrap(err)
	}
	return manager.Stop(ctx, unit)
}

// kubeletInUse keeps two steps from stopping and starting the kubelet at once.
var kubeletInUse sync.Mutex

func restartKubelet(ctx context.Context, env plan.Env, kubelet Supervised) error {
	kubeletInUse.Lock()
	defer kubeletInUse.Unlock()
	return kubelet.start(ctx, env, true)
}

// withoutKubelet stops pods while the kubelet is away, since it would start them again.
// It then starts the kubelet, unless the run goes on and is to do that later.
func withoutKubelet(run context.Context, env plan.Env, kubelet Unit, later bool, stop func(context.Context) error) error {
	kubeletInUse.Lock()
	defer kubeletInUse.Unlock()
	// Another step's failure must not leave the kubelet stopped.
	ctx, cancel := wait.Shield(run, 2*podGrace)
	defer cancel()
	if err := Suspend(ctx, env.Host, kubelet.Systemd, kubelet.Name); err != nil {
		return err
	}
	err := stop(ctx)
	if later && err == nil && run.Err() == nil {
		return nil
	}
	return errors.Join(err, kubelet.start(ctx, env, false))
}
