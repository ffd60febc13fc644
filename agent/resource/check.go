package resource

import (
	"context"

	"keelson/agent/plan"
)

// A Check changes nothing: it waits until something holds, or says why it does not.
type Check struct {
	Name string
	Wait func(context.Context, plan.Env) error
}

// Spec implements plan.Resource.
func (c Check) Spec() plan.Spec { return plan.Spec{Name: "check " + c.Name, Effect: plan.OverSocket} }

// Observe implements plan.Resource.
func (c Check) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	return nil, c.Wait(ctx, env)
}
