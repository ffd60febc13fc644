package upgrade

import (
	"context"

	"keelson/agent/failure"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/deploy/nodes"
	"keelson/cmd/keelson/internal/deploy/rollout"
)

// checkMasters looks at those that the upgrade will not touch, and so cannot mend. One that is
// out of service stops any change to other machines, and is otherwise a warning.
func (u *upgrade) checkMasters(ctx context.Context, planned rollout.Result) error {
	if u.Force {
		return nil
	}
	var untouched []string
	for _, m := range planned.Machines {
		node := u.live[m.Name]
		if m.Role == apimodel.MasterRole && m.Outcome == rollout.Unchanged && node != nil && nodes.CordonedBy(node) != rollout.Command {
			untouched = append(untouched, m.Name)
		}
	}
	what, evidence, err := u.unfit(ctx, untouched)
	switch {
	case what == "":
		return err
	case planned.Count(rollout.Pending) > 0 && !u.grow:
		return failure.ClusterUnfit.New("a master %s, and --force was not given: %s", what, evidence)
	}
	u.s.Say("warning: a master %s: %s", what, evidence)
	return nil
}

// unfit says what is wrong with some masters, if anything.
func (u *upgrade) unfit(ctx context.Context, masters []string) (what, evidence string, _ error) {
	for _, name := range masters {
		if err := nodes.Ready(u.live[name]); err != nil {
			return "is not Ready", failure.Of(err).Evidence(), nil
		}
	}
	if masters == nil {
		return "", "", nil
	}
	lapsed, err := u.nodes.Lapsed(ctx, masters)
	if len(lapsed) == 0 || err != nil {
		return "", "", err
	}
	return "does not serve", "the API server of " + nodes.Few(lapsed) + " writes nothing through its etcd member", nil
}
