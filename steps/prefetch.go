package steps

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"keelson/agent/bundle"
	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/input"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
	"keelson/manifests/versions"
)

// Describe returns what a node with a valid config fetches, without the rest of its config.
// master, if given, adds the images of the addons that may land on it.
func Describe(n, master *config.Node) (*config.Prefetch, error) {
	own, err := Sources(n, "amd64")
	if err != nil {
		return nil, err
	}
	addons := own
	if master != nil && master != n {
		if addons, err = Sources(master, "amd64"); err != nil {
			return nil, err
		}
	}
	d := n.Prefetch()
	d.Programs, d.Pull = slices.Sorted(maps.Keys(own.Downloads)), imagesOf(n.OS, own, addons)
	return d, nil
}

func imagesOf(os config.OS, own, addons Fetched) []string {
	landing := addons.AddonImages
	if os == config.Windows {
		landing = addons.WindowsAddonImages
	}
	lists := slices.AppendSeq(slices.Collect(maps.Values(own.Images)), maps.Values(landing))
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Complete gives a description the defaults of its Kubernetes version, and returns its problems.
func Complete(d *config.Prefetch) input.Problems {
	v := &d.Versions
	if v.Kubernetes = versions.Normal(v.Kubernetes); v.Containerd == "" && v.Kubernetes != "" {
		if _, err := versions.Builtin().Resolve("", v.Kubernetes, versions.Release{}); err != nil {
			listed, _, _ := strings.Cut(err.Error(), ";")
			return input.Problems{{Path: "versions.kubernetes", Message: listed + "; for another, give every version"}}
		}
	}
	if r, known := versions.Builtin().Find(v.Kubernetes); known {
		v.Kubernetes, v.Containerd, v.Runc, v.CNI = r.Kubernetes, cmp.Or(v.Containerd, r.Containerd), cmp.Or(v.Runc, r.Runc), cmp.Or(v.CNI, r.CNI)
		v.Pause, v.Etcd, v.CoreDNS = cmp.Or(v.Pause, r.Pause), cmp.Or(v.Etcd, r.Etcd), cmp.Or(v.CoreDNS, r.CoreDNS)
		if d.Programs == nil { // a description of a node has that node's pins
			pins := maps.Clone(r.Digests)
			maps.Copy(pins, d.Digests)
			d.Digests = pins
		}
	}
	if problems := d.Validate(); len(problems) > 0 {
		return problems
	}
	n := d.Node()
	all, _ := Sources(n, "amd64") // its problems are the keys that it lacks
	if d.Programs == nil {
		d.Programs = slices.Sorted(maps.Keys(all.Downloads))
	}
	if d.Pull == nil {
		d.Pull = imagesOf(n.OS, all, all)
	}
	var problems input.Problems
	for _, name := range d.Programs {
		if _, ok := all.Downloads[name]; !ok {
			problems.Add("programs", "%s is not a program of a %s node with the plugin %s", name, n.OS, n.Network.Plugin)
		}
	}
	return problems
}

// Needs returns what a bundle must have for a complete description, on a processor.
func Needs(d *config.Prefetch, arch string) bundle.Needs {
	n := d.Node()
	all, _ := Sources(n, arch) // its problems are the keys that it lacks
	needs := bundle.Needs{Platform: bundle.Platform{OS: n.OS, Arch: arch}, Images: d.Pull, Description: d.Marshal()}
	for _, name := range d.Programs {
		if request, ok := all.Downloads[name]; ok {
			needs.Downloads = append(needs.Downloads, request)
		}
	}
	return needs
}

// BundleNeeds is Needs for a node's config, as Describe takes it.
func BundleNeeds(n *config.Node, arch string, master *config.Node) (bundle.Needs, error) {
	d, err := Describe(n, master)
	if err != nil {
		return bundle.Needs{}, err
	}
	return Needs(d, arch), nil
}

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
