package resource

import (
	"context"
	"net/url"
	"path"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/wait"
	"keelson/agent/windows"
)

// featureFolder has what DISM last said of each feature. Asking it takes seconds, and writes its logs.
const featureFolder = "/var/lib/keelson/features"

const featureInstalled, featurePending = "installed\n", "pending\n"

// A WindowsFeature is installed, or will be at the next boot, which a WindowsReboot arranges.
type WindowsFeature struct {
	Name       string
	Capability bool
	// Service is one that the feature brings. While it is registered, DISM is not asked again.
	Service string
}

// Spec implements plan.Resource.
func (f WindowsFeature) Spec() plan.Spec {
	return plan.Spec{Name: "Windows feature " + f.Name, Effect: plan.OnSystem}
}

// Observe implements plan.Resource.
func (f WindowsFeature) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	file, feature := path.Join(featureFolder, url.PathEscape(f.Name)), windows.Feature{Name: f.Name, Capability: f.Capability}
	said, err := env.ReadFile(file)
	if err != nil {
		return nil, err
	}
	switch string(said) {
	case featureInstalled:
		if service, err := serviceOf(env, f.Service); err != nil || service.Name != "" {
			return nil, err
		}
	case featurePending:
		if env.DryRun {
			return nil, nil
		}
		if state, err := env.System().FeatureState(ctx, feature); err == nil && state == windows.Pending {
			return nil, nil
		}
	}
	change := &plan.Change{Summary: "install, unless Windows has it"}
	change.Apply = func(ctx context.Context) error {
		state, err := env.System().FeatureState(ctx, feature)
		pending := state == windows.Pending
		if change.Summary = "found installed"; err == nil && state == windows.NotInstalled {
			wait.Say(ctx, "installing "+f.Name)
			change.Summary = "install"
			pending, err = env.System().Install(ctx, feature)
		}
		if err != nil {
			return failure.FeatureFailed.New("%s: %w", f.Name, err)
		}
		if pending {
			change.Summary = "install, which a reboot finishes"
			return env.WriteFile(file, []byte(featurePending), Public)
		}
		return env.WriteFile(file, []byte(featureInstalled), Public)
	}
	return change, nil
}

// PendingFeatures returns the features that wait for a reboot, as far as the last run knew.
func PendingFeatures(h *host.Host) (names []string) {
	for _, file := range h.Glob(featureFolder + "/[^.]*") {
		if said, _ := h.ReadFile(file); string(said) == featurePending {
			name, _ := url.PathUnescape(path.Base(file))
			names = append(names, name)
		}
	}
	return names
}
