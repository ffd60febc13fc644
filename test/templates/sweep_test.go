package templates

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"keelson/test/armexpand"
)

type choice struct {
	name  string
	apply change
}

func nothing(tree) {}

var someHooks = object{
	"preProvision":  []object{{"name": "inline", "script": "echo before", "parametersKeyvaultSecretRef": inVault("argument")}},
	"postProvision": []object{{"name": "fetched", "url": "https://hooks.example/after", "parameters": "a b"}},
}

// options are applied in this order, so the pools exist before anything is set on them.
var options = [][]choice{
	{{"linux", nothing}, {"windows", windowsPool}},
	{{"1-master", nothing}, {"3-masters", with(master+"count", 3)}, {"5-masters", with(master+"count", 5)}},
	{{"master-vms", nothing}, {"master-set", with(master+"availabilityProfile", scaleSets)}},
	{{"pool-vms", onPools("availabilityProfile", availabilitySet)}, {"pool-sets", onPools("availabilityProfile", scaleSets)}},
	{{"no-zones", nothing}, {"zones", onAll("availabilityZones", []int{1, 2, 3})}},
	{{"own-vnet", nothing}, {"custom-vnet", customVNET}},
	{{"kubenet", nothing}, {"azure-cni", with(kc+"networkPlugin", "azure")}},
	{{"ipv4", nothing}, {"dual-stack", with("properties.featureFlags.enableIPv6DualStack", true)}},
	{{"out-balancer", with(kc+"loadBalancerOutboundIPs", 2)}, {"out-gateway", with(kc+"outboundType", "natGateway")}, {"out-routes", with(kc+"outboundType", "userDefinedRouting")}},
	{{"public", nothing}, {"private", with(kc+"privateCluster.enabled", true)}, {"jumpbox", jumpbox}},
	{{"any-source", nothing}, {"ranges", with(kc+"authorizedIPRanges", []string{"203.0.113.0/24", "198.51.100.7", "2001:db8::/32"}, kc+"sshAuthorizedIPRanges", "203.0.113.9")}},
	{{"identity", nothing}, {"named-identity", with(kc+"userAssignedID", "mine")}, {"principal", servicePrincipal}, {"hub", stackHub}, {"principal-in-vault", func(m tree) {
		servicePrincipal(m)
		with("properties.servicePrincipalProfile.secret", nil, "properties.servicePrincipalProfile.keyvaultSecretRef", inVault("login"))(m)
	}}},
	{{"no-kms", nothing}, {"kms", with(kc+"enableEncryptionWithExternalKms", true)}},
	{{"regular", nothing}, {"spot", with(pool+"scaleSetPriority", "Spot", pool+"spotMaxPrice", 0.05)}},
	{{"os-disk", nothing}, {"data-disks", onPools("diskSizesGB", []int{64, 128})}, {"ephemeral", with(pool+"storageProfile", "Ephemeral")}},
	{{"marketplace", nothing}, {"image", onAll("imageReference", object{"name": "baked", "resourceGroup": "theirs"})},
		{"gallery", onAll("imageReference", object{"name": "baked", "resourceGroup": "theirs", "gallery": "gallery", "version": "1.2.3", "subscriptionId": subscription})}},
	{{"no-tags", nothing}, {"tags", func(m tree) { m.set("tags", object{"team": "a"}); onAll("customVMTags", object{"Team": "b"})(m) }}},
	{{"no-hooks", nothing}, {"hooks", onAll("hooks", someHooks)}},
}

// conflicts are the choices that do not go together, and the field that keelson must name.
var conflicts = []struct {
	choices []string
	field   string
}{
	{[]string{"spot", "pool-vms"}, "scaleSetPriority"},
	{[]string{"out-routes", "own-vnet"}, "outboundType"},
	{[]string{"out-gateway", "own-vnet", "dual-stack"}, "outboundType"},
	{[]string{"azure-cni", "dual-stack"}, "enableIPv6DualStack"},
	{[]string{"hub", "master-set"}, "availabilityProfile"},
	{[]string{"hub", "zones"}, "availabilityZones"},
	{[]string{"hub", "dual-stack"}, "enableIPv6DualStack"},
	{[]string{"hub", "out-gateway"}, "outboundType"},
	{[]string{"hub", "spot"}, "scaleSetPriority"},
	{[]string{"hub", "ephemeral"}, "storageProfile"},
	{[]string{"hub", "gallery"}, "gallery"},
}

type combination []choice

func (c combination) names() []string {
	var names []string
	for _, choice := range c {
		names = append(names, choice.name)
	}
	return names
}

// conflicts returns the indexes of the conflicts that a combination has.
func (c combination) conflicts() []int {
	var found []int
	names := c.names()
	for i, conflict := range conflicts {
		if !slices.ContainsFunc(conflict.choices, func(name string) bool { return !slices.Contains(names, name) }) {
			found = append(found, i)
		}
	}
	return found
}

func (c combination) pairs() [][2]string {
	var pairs [][2]string
	for i := range c {
		for _, earlier := range c[:i] {
			pairs = append(pairs, [2]string{earlier.name, c[i].name})
		}
	}
	return pairs
}

func (c combination) cluster() *cluster {
	var changes []change
	for _, choice := range c {
		changes = append(changes, choice.apply)
	}
	return model(strings.Join(c.names(), " "), changes...)
}

// sweep returns combinations without a conflict that hold every pair of choices
// that any such combination can, and for each conflict one that has only it.
func sweep(seed uint64) (working []combination, refused map[int]combination) {
	random := rand.New(rand.NewPCG(seed, 0))
	var candidates []combination
	refused = map[int]combination{}
	for range 3000 {
		var c combination
		for _, choices := range options {
			c = append(c, choices[random.IntN(len(choices))])
		}
		if found := c.conflicts(); len(found) == 0 {
			candidates = append(candidates, c)
		} else if len(found) == 1 {
			refused[found[0]] = c
		}
	}
	for covered := map[[2]string]bool{}; ; {
		var best combination
		most := 0
		for _, c := range candidates {
			if fresh := len(slices.DeleteFunc(c.pairs(), func(p [2]string) bool { return covered[p] })); fresh > most {
				best, most = c, fresh
			}
		}
		if best == nil {
			return working, refused
		}
		for _, p := range best.pairs() {
			covered[p] = true
		}
		working = append(working, best)
	}
}

func TestEveryPairOfOptionsWorksOrIsRefusedByName(t *testing.T) {
	working, refused := sweep(1)
	covered, possible := map[[2]string]bool{}, 0
	for _, c := range working {
		for _, p := range c.pairs() {
			covered[p] = true
		}
	}
	for i := range options {
		for _, earlier := range options[:i] {
			possible += len(earlier) * len(options[i])
		}
	}
	for i, conflict := range conflicts {
		if len(conflict.choices) == 2 {
			possible--
		}
		if refused[i] == nil {
			t.Fatalf("no combination shows the conflict %v alone", conflict.choices)
		}
		c := refused[i].cluster()
		if generate(t, c); !c.refusedByName() || !strings.Contains(c.output, conflict.field) {
			t.Errorf("%s: exit %d, want a refusal that names %s:\n%s", c.name, c.exit, conflict.field, c.output)
		}
	}
	if len(covered) != possible {
		t.Errorf("the sweep covers %d of %d pairs", len(covered), possible)
	}
	t.Logf("%d combinations cover %d pairs", len(working), len(covered))

	for seed := uint64(2); soak && seed <= 4; seed++ {
		more, _ := sweep(seed)
		working = append(working, more...)
	}
	var clusters []*cluster
	for _, c := range working {
		clusters = append(clusters, c.cluster())
	}
	generate(t, clusters...)
	evaluate(t, armexpand.Options{}, clusters...)
	checkTypes(t, clusters...)
}
