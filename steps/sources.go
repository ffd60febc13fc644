package steps

import (
	"slices"
	"strings"

	"keelson/agent/config"
	"keelson/agent/download"
	"keelson/agent/host"
	"keelson/agent/resource"
)

// Fetched is all that a node's plan takes from outside the cluster, each by what it is for.
type Fetched struct {
	Downloads map[string]download.Request
	// Images are those that the agent pulls, and those of its static pods.
	Images map[string][]string
	// AddonImages, of a master, are pulled wherever the addons' pods land: on Linux, and WindowsAddonImages on Windows.
	AddonImages, WindowsAddonImages map[string][]string
	// Packages is set if the node cannot be provisioned without its distribution's repository.
	Packages bool
}

// Sources plans a valid config for a processor, and returns what the plan fetches. Being
// read from the plan itself, the list cannot miss what a new step adds.
func Sources(n *config.Node, arch string) (Fetched, error) {
	facts := host.ExampleFacts(n)
	facts.Arch = arch
	p, problems := build(n, facts, Request{})
	f := Fetched{Downloads: map[string]download.Request{}, Images: map[string][]string{}, AddonImages: map[string][]string{}, WindowsAddonImages: map[string][]string{}}
	for _, step := range p.steps {
		for _, r := range step.Resources {
			switch r := r.(type) {
			case resource.Artifact:
				f.Downloads[r.Name] = r.Source
			case resource.Image:
				name := strings.TrimPrefix(step.ID, "image.")
				f.Images[name] = append(f.Images[name], r.Reference)
			case resource.StaticPod:
				for _, c := range slices.Concat(r.Pod.Spec.InitContainers, r.Pod.Spec.Containers) {
					f.Images[c.Name] = append(f.Images[c.Name], c.Image)
				}
			case resource.FirstUpgrade:
				f.Packages = true
			case resource.Audit:
				f.Packages = f.Packages || r.Rules != nil
			}
		}
	}
	if n.Role == config.Master {
		addons, _ := p.rendered() // their problems are among the plan's
		for _, addon := range addons {
			f.AddonImages[addon.Name], f.WindowsAddonImages[addon.Name] = addon.Images(), addon.WindowsImages()
		}
	}
	return f, problems.Err()
}
