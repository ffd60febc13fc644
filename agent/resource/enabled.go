package resource

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/systemd"
)

const bootTarget = "multi-user.target"

// Enabled has a unit start at boot or, if With is set, whenever that other unit does.
type Enabled struct{ Unit, With string }

// Spec implements plan.Resource.
func (e Enabled) Spec() plan.Spec {
	if e.With != "" {
		return plan.Spec{Name: "start " + e.Unit + " with " + e.With}
	}
	return plan.Spec{Name: "start at boot " + e.Unit}
}

// Observe implements plan.Resource.
func (e Enabled) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	link := e.link(env)
	folder := filepath.Dir(link)
	if _, err := os.Lstat(link); err == nil || os.IsPermission(err) {
		return nil, err
	}
	return &plan.Change{Summary: "enable", Apply: func(context.Context) error {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		if err := os.Symlink(unitFolder+e.Unit, link); err != nil {
			return err
		}
		// A power cut must not lose the link, nor the folder that it is in.
		return cmp.Or(host.SyncFolder(folder), host.SyncFolder(filepath.Dir(folder)))
	}}, nil
}

func (e Enabled) link(env plan.Env) string {
	return env.Path(unitFolder+cmp.Or(e.With, bootTarget)+".wants") + "/" + e.Unit
}

// KnownLinks has systemd read the links of Enabled, as `systemctl enable` does for each. Until
// then it starts no unit with another, and forgets that a unit has run as soon as that stops.
type KnownLinks struct {
	Systemd *systemd.Manager
	Links   []Enabled
}

// Spec implements plan.Resource.
func (k KnownLinks) Spec() plan.Spec {
	return plan.Spec{Name: "systemd's view of the enabled units", Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (k KnownLinks) Observe(ctx context.Context, _ plan.Env) (*plan.Change, error) {
	wanted, err := k.Systemd.Wants(ctx, bootTarget)
	// A link from another unit is made first, and that unit need not be installed.
	unknown := func(e Enabled) bool { return e.With == "" && !slices.Contains(wanted, e.Unit) }
	if err != nil || !slices.ContainsFunc(k.Links, unknown) {
		return nil, err
	}
	return &plan.Change{Summary: "reload", Apply: k.Systemd.Reload}, nil
}
