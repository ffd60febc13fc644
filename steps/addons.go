package steps

import (
	"slices"

	"keelson/agent/config"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/certs"
	"keelson/manifests"
)

// No pod needs these in order to start, so they wait until Services work. Until
// metrics-server answers, its API also slows the controllers' start.
var lateAddons = []string{config.MetricsServerAddon, config.DiskDriverAddon, config.NVIDIAAddon}

// addons gives the cluster its addons, and removes those that the config no longer has.
func (p *planner) addons() {
	addons, problems := p.rendered()
	p.problems = append(p.problems, problems...)
	inventory := resource.Inventory{API: p.api}
	resources := map[string][]plan.Resource{}
	for _, addon := range addons {
		object := func(o kube.Object) resource.Object {
			inventory.Objects = append(inventory.Objects, o)
			return resource.Object{API: p.api, Listing: p.listing, Object: o, Fields: manifests.Fields, Addon: addon.Name, Own: addon.Own, CreateOnly: addon.CreateOnly(o)}
		}
		if addon.Name == config.MetricsServerAddon && !addon.Own {
			leaf, secret := manifests.MetricsCertificate()
			renewed := object(secret)
			renewed.CreateOnly = false
			resources[addon.Name] = []plan.Resource{resource.SecretCertificate{Object: renewed, Leaf: leaf, Authority: p.keys.authorities[certs.ClusterCA]}}
		}
		for _, o := range addon.Objects {
			resources[addon.Name] = append(resources[addon.Name], object(o))
		}
	}
	p.step("addons", needs(apiReady), inventory)

	var all []string
	add := func(late bool, before []string) {
		for _, addon := range addons {
			standard := slices.Contains(config.StandardAddons, addon.Name)
			if late == (!standard || slices.Contains(lateAddons, addon.Name)) {
				all = append(all, addonStep(addon.Name))
				p.step(addonStep(addon.Name), before, resources[addon.Name]...)
			}
		}
	}
	add(false, needs("addons"))
	// A user's own kube-proxy may have other labels, and need a worker first.
	if slices.ContainsFunc(addons, func(a manifests.Addon) bool { return a.Name == config.KubeProxyAddon && !a.Own }) {
		p.services()
	}
	// A user's manifest that is refused ends the run, so by then the master should be whole.
	add(true, p.planned("addons", "admit", "services"))
	inventory.Prune = true
	all = append(all, "addons")
	p.step("addons.removal", all, inventory)
	p.share(slices.Concat(all, needs("access", "addons.removal"))...)
}

func addonStep(name string) string {
	if name == config.KubeProxyAddon || name == config.CoreDNSAddon {
		return name
	}
	return "addon." + name
}

func (p *planner) objects(objects []kube.Object) []plan.Resource {
	resources := make([]plan.Resource, len(objects))
	for i, object := range objects {
		resources[i] = resource.Object{API: p.api, Listing: p.listing, Object: object, Fields: manifests.Fields}
	}
	return resources
}

// absent deletes objects. With a listing, one that has lost Keelson's label is overlooked.
func (p *planner) absent(objects []kube.Object, listing *resource.Listing) []plan.Resource {
	resources := make([]plan.Resource, len(objects))
	for i, object := range objects {
		resources[i] = resource.Object{API: p.api, Listing: listing, Object: object, Absent: true}
	}
	return resources
}
