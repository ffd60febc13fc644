package resource

import (
	"context"
	"slices"
	"strings"

	"keelson/agent/failure"
	"keelson/agent/plan"
	"keelson/agent/windows"
)

// A WindowsReboot holds back a new node until a feature is installed. WindowsBoot and
// that WindowsFeature come before it.
type WindowsReboot struct {
	// Before is what must wait.
	Before string
	// Feature is the one that Before needs. The record of another may be stale, if its step runs beside this one.
	Feature string
	// Kubelet is the kubelet's service. A node on which it runs has pods, and is not rebooted unasked.
	Kubelet string
}

// Spec implements plan.Resource.
func (r WindowsReboot) Spec() plan.Spec {
	return plan.Spec{Name: "no reboot due before " + r.Before, Effect: plan.OnSystem}
}

// Observe implements plan.Resource.
func (r WindowsReboot) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	if !slices.Contains(PendingFeatures(env.Host), r.Feature) {
		return nil, nil
	}
	evidence := atNextBoot([]string{r.Feature})
	if kubelet, err := serviceOf(env, r.Kubelet); err != nil {
		return nil, err
	} else if kubelet.State != windows.Stopped {
		return nil, plan.Warning(failure.RebootLeft.New("%s", evidence))
	}
	rebooter, err := serviceOf(env, windows.RebootService)
	if err != nil {
		return nil, err
	} else if rebooter.State != windows.Stopped {
		return nil, plan.Postponed(failure.RebootPending.New("%s", evidence))
	}
	return &plan.Change{Summary: "reboot, and go on from here", Apply: func(ctx context.Context) error {
		if err := mayReboot(env, evidence); err != nil {
			return err
		}
		// Counted first: a reboot that cannot be counted could be repeated for ever.
		if err := countReboot(env, evidence); err != nil {
			return err
		}
		// A service outlives the extension, whose processes Azure's guest agent may end.
		if err := startService(ctx, env, windows.RebootService); err != nil {
			return failure.RebootFailed.New("%s", failure.Of(err).Evidence())
		}
		return plan.Postponed(failure.RebootPending.New("%s", evidence))
	}}, nil
}

// Examine implements plan.Examiner. A reboot on its way explains all that has yet to start.
func (r WindowsReboot) Examine(ctx context.Context, env plan.Env) (*plan.Change, error) {
	change, err := r.Observe(ctx, env)
	if err != nil && failure.Of(err).Kind == failure.RebootPending {
		err = failure.Of(err)
	}
	return change, err
}

// NoRebootNeeded fails while a feature waits for a reboot, for work that does not resume by itself.
type NoRebootNeeded struct{}

// Spec implements plan.Resource.
func (NoRebootNeeded) Spec() plan.Spec {
	return plan.Spec{Name: "no reboot needed", Effect: plan.OnSystem}
}

// Observe implements plan.Resource.
func (NoRebootNeeded) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	if pending := PendingFeatures(env.Host); pending != nil && !env.DryRun {
		return nil, failure.RebootNeeded.New("%s", atNextBoot(pending))
	}
	return nil, nil
}

func atNextBoot(features []string) string {
	return "Windows finishes installing " + strings.Join(features, " and ") + " at its next boot"
}
