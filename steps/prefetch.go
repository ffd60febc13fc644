package steps

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"keelson/agent/bundle"
	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
)

// Prefetch returns the plan that gives a machine the programs and images of a complete
// description, from a bundle if there is one, and the plan that then takes away what only
// that work needed. A machine that is a node keeps its programs: it only gets the downloads.
func Prefetch(d *config.Prefetch, facts host.Facts, from *bundle.Bundle, isNode bool) (work, tidy *plan.Plan, err error) {
	if from != nil {
		if missing := from.Lacks(Needs(d, facts.Arch)); len(missing) > 0 {
			return nil, nil, failure.BundleIncomplete.New("it lacks %s", strings.Join(missing, ", "))
		}
	}
	facts.InCloud = true
	p, _ := build(d.Node(), facts, Request{}) // its problems are the keys that it lacks
	whole := p.steps
	p.steps = nil
	var ctr string
	var passing []plan.Step
	for _, step := range whole {
		group, name, _ := strings.Cut(step.ID, ".")
		resources := step.Resources
		switch {
		case group == "download" && slices.Contains(d.Programs, name):
			resources = nil
			for _, artifact := range ofType[resource.Artifact](step) {
				resources = append(resources, resource.Cached{Name: name, Source: artifact.Source, Bundle: from}, artifact)
				for _, file := range artifact.Files {
					if strings.TrimSuffix(path.Base(file), ".exe") == "ctr" {
						ctr = file
					}
				}
			}
			if isNode {
				resources = resources[:1]
			}
		case isNode:
			continue
		case step.ID == "agent" && p.OS == config.Windows: // where it hosts containerd
			resources = []plan.Resource{ofType[resource.Self](step)[0]}
		case step.ID == "agent":
			resources = []plan.Resource{resource.SpareSelf{Self: ofType[resource.Self](step)[0]}}
		case step.ID == "host.system" && p.OS == config.Windows: // whose folders must be made with their rights
			resources = slices.DeleteFunc(slices.Clone(resources), func(r plan.Resource) bool { _, folder := r.(resource.Folder); return !folder })
		case step.ID == "trust" || group == "containerd" && len(d.Pull) > 0:
			passing = append(passing, step)
		case step.ID != "host.programs" && step.ID != "host.apparmor":
			continue
		}
		if step.ID == "containerd" && p.OS == config.Windows { // the machine is its baker's to reboot
			p.step("host.reboot", p.soFar(), resource.NoRebootNeeded{})
			step.Needs = needs("host.reboot")
		}
		p.step(step.ID, p.planned(slices.Clone(step.Needs)...), resources...)
	}
	before := make([]string, 0, len(p.steps))
	for _, step := range p.steps {
		if !strings.HasPrefix(step.ID, "download.") && (step.ID != "host.programs" || p.OS == config.Windows) {
			before = append(before, step.ID)
		}
	}
	for _, reference := range d.Pull {
		image := resource.Image{Reference: reference, Runtime: p.runtime, Route: new(p.Route()), Mirrors: p.Mirrors.Registries}
		if from == nil {
			p.step("image."+reference, before, image)
		} else {
			p.step("image."+reference, before, resource.BundledImage{Image: image, Bundle: from, Ctr: ctr})
		}
	}
	work = &plan.Plan{Guards: []func(*host.Host) error{notAnotherTools}, Steps: p.steps}
	if isNode {
		return work, &plan.Plan{}, nil
	}
	undo := append(without(passing), p.noRuntimeID())
	return work, &plan.Plan{Steps: []plan.Step{{ID: "tidy", Resources: undo}}}, nil
}

// noRuntimeID is the absence of containerd's id, which would be the same on every clone.
func (p *planner) noRuntimeID() plan.Resource {
	folder := cmp.Or(p.System.ContainerdFolder, config.DefaultContainerdFolder)
	if p.OS == config.Windows {
		folder = manifests.WindowsContainerdFolder + "/root"
	}
	return resource.Without(resource.File{Path: path.Join(folder, "io.containerd.grpc.v1.introspection/uuid")})
}

func ofType[T plan.Resource](step plan.Step) (found []T) {
	for _, r := range step.Resources {
		if r, ok := r.(T); ok {
			found = append(found, r)
		}
	}
	return found
}
