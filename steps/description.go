package steps

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"keelson/agent/bundle"
	"keelson/agent/config"
	"keelson/agent/input"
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
	problems := sharedDigests(n)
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
