package resource

import (
	"context"

	"keelson/agent/cri"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

// An Image is in the runtime's store.
type Image struct {
	Reference string
	Runtime   *cri.Client
}

// Spec implements plan.Resource.
func (i Image) Spec() plan.Spec {
	return plan.Spec{Name: "image " + i.Reference, Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (i Image) Observe(ctx context.Context, _ plan.Env) (*plan.Change, error) {
	var present bool
	err := wait.Brisk.Until(ctx, func() (err error) {
		present, err = i.Runtime.HasImage(ctx, i.Reference)
		return err
	})
	if present || err != nil {
		return nil, err
	}
	return &plan.Change{Summary: "pull", Apply: func(ctx context.Context) error {
		wait.Say(ctx, "pulling "+i.Reference)
		return wait.Polite.Until(ctx, func() error { return i.Runtime.Pull(ctx, i.Reference) })
	}}, nil
}
