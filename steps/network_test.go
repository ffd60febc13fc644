package steps

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/manifests"
	"keelson/test/fixture"
)

func onAzureCNI(n *config.Node) *config.Node {
	n.Network.Plugin, n.Network.PodCIDRs = config.AzureCNI, []netip.Prefix{netip.MustParsePrefix("10.240.0.0/12")}
	return n
}

func TestAHostThatCannotTakeThePluginIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		node    *config.Node
		inCloud bool
		has     string
		want    failure.Kind
	}{
		"Azure CNI in the cloud":   {node: onAzureCNI(fixture.Worker()), inCloud: true, has: manifests.AzureCNIFile},
		"Azure CNI away from it":   {node: onAzureCNI(fixture.Worker()), want: failure.Unsupported},
		"Azure CNI after kubenet":  {node: onAzureCNI(fixture.Worker()), inCloud: true, has: manifests.KubenetFile, want: failure.PluginChanged},
		"kubenet after Azure CNI":  {node: fixture.Worker(), has: manifests.AzureCNIFile, want: failure.PluginChanged},
		"kubenet where it has run": {node: fixture.Worker(), has: manifests.KubenetFile},
	} {
		if c.inCloud {
			c.node.Azure = &config.Azure{}
		}
		h := &host.Host{Root: t.TempDir()}
		if c.has != "" {
			if err := h.WriteFile(c.has, []byte("{}"), host.Access{Mode: 0o644}); err != nil {
				t.Fatal(err)
			}
		}
		var got failure.Kind
		err := fixture.Must(Plan(c.node, host.ExampleFacts(c.node), Request{})).Guard(h)
		if refusal, ok := errors.AsType[*failure.Error](err); ok {
			got = refusal.Kind
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %q", name, err, c.want.ID)
		}
	}
}

func TestTheNodesRulesFollowTheConfig(t *testing.T) {
	const (
		wireServer = "ip daddr 168.63.129.16 tcp dport { 80, 32526 }"
		forwarded  = `fib saddr type != local oifname != "azv*" ip daddr `
	)
	for name, c := range map[string]struct {
		change     func(*config.Node)
		has, lacks []string
	}{
		"defaults": {
			change: func(*config.Node) {},
			has:    []string{wireServer + " drop", wireServer + " fib saddr type != local drop", "ip daddr 169.254.169.254 drop", forwarded + "!= 10.240.0.0/12 masquerade"},
		},
		"a metadata service elsewhere": {
			change: func(n *config.Node) { n.Azure.Endpoints.Metadata = "http://192.0.2.9:8080" },
			has:    []string{"ip daddr 192.0.2.9 drop", "ip daddr 169.254.169.254 drop"},
		},
		"further ranges": {
			change: func(n *config.Node) {
				n.Network.Masquerade.Except = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fd00::/8")}
			},
			has: []string{"ip daddr 10.0.0.0/8 return\n\t\t" + forwarded}, lacks: []string{"fd00"},
		},
		"pods may ask for metadata, even without masquerading": {
			change: func(n *config.Node) { n.Network.AllowPodIMDS, n.Network.Masquerade.Disabled = true, true },
			has:    []string{wireServer + " drop", forwarded + "169.254.169.254 masquerade"}, lacks: []string{"169.254.169.254 drop", "!= 10.240.0.0/12"},
		},
	} {
		n := onAzureCNI(fixture.Worker())
		n.Azure = &config.Azure{}
		c.change(n)
		_, files, err := Preview(n)
		rules := files[manifests.NetworkRulesFile]
		for _, text := range c.has {
			if !strings.Contains(rules, text) {
				t.Errorf("%s: no %q in (%v):\n%s", name, text, err, rules)
			}
		}
		for _, text := range c.lacks {
			if strings.Contains(rules, text) {
				t.Errorf("%s: %q in:\n%s", name, text, rules)
			}
		}
	}
}

func TestTheNetworkUnitLooksAfterKubeProxysAndKubeRoutersRules(t *testing.T) {
	const (
		v4, v6, ipvs        = "ExecStartPre=-/usr/sbin/iptables-restore", "ExecStartPre=-/usr/sbin/ip6tables-restore", "-j KUBE-IPVS-FILTER"
		router, proxy, both = "--exact 'kube-router'", "--exact 'kube-proxy'", "--exact 'kube-router|kube-proxy'"
	)
	for _, c := range []struct {
		policy, dualStack bool
		mode              string
		want              []string
	}{
		{policy: true, mode: "iptables", want: []string{v4, router}},
		{policy: true, mode: "iptables", dualStack: true, want: []string{v4, v6, router}},
		{policy: true, mode: "ipvs", want: []string{v4, ipvs, both}},
		{policy: true, mode: "nftables", want: []string{both}},
		{mode: "nftables", want: []string{proxy}},
		{mode: "iptables"},
	} {
		n := fixture.Worker()
		n.Network.Policy, n.Network.ProxyMode = c.policy, c.mode
		if c.dualStack {
			n.Network.PodCIDRs = append(n.Network.PodCIDRs, netip.MustParsePrefix("fc00::/48"))
		}
		unit := string(manifests.Node{Node: n}.NetworkService())
		for _, text := range []string{v4, v6, ipvs, router, proxy, both} {
			if strings.Contains(unit, text) != slices.Contains(c.want, text) {
				t.Errorf("%+v: wrong about %q:\n%s", c, text, unit)
			}
		}
	}
}

func TestOnlyTheUsersOwnRouteTableCouldBeAttachedBeforehand(t *testing.T) {
	const subnet = "/subscriptions/s/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes"
	for tablesGroup, home := range map[string]string{"": "cluster", "net": "net"} {
		n := fixture.Master()
		n.Network.RoutedSubnets = []string{subnet}
		n.Azure = &config.Azure{SubscriptionID: "s", ResourceGroup: "cluster", Network: config.AzureNetwork{RouteTable: "t", RouteTableResourceGroup: tablesGroup}}
		steps := fixture.Must(Plan(n, host.ExampleFacts(n), Request{})).Steps
		i := slices.IndexFunc(steps, func(s plan.Step) bool { return s.ID == "route-table" })
		if i < 0 || len(steps[i].Needs) != i {
			t.Fatal("no step checks the table after all others")
		}
		table := steps[i].Resources[0].(resource.RouteTable)
		if table.ID != "/subscriptions/s/resourceGroups/"+home+"/providers/Microsoft.Network/routeTables/t" || table.Made != (tablesGroup == "") {
			t.Errorf("in the group %q: %+v", tablesGroup, table)
		}
	}
}

func TestAFlagWrittenWithUnderscoresReachesWhatDependsOnIt(t *testing.T) {
	n := fixture.Master()
	n.Network.Policy = true
	n.Kubelet.Flags = config.Flags{"--max_pods": "30"}
	n.ControlPlane.APIServerFlags = config.Flags{"--service_node_port_range": "20000+2767"}
	node := manifests.Node{Node: n}
	if got := node.PodAddressesWanted(); got != 30 {
		t.Errorf("wants %d addresses for 30 pods", got)
	}
	addons, _ := node.Addons()
	policy := addons[slices.IndexFunc(addons, func(a manifests.Addon) bool { return a.Name == config.NetworkPolicyAddon })]
	if objects := string(fixture.Must(json.Marshal(policy.Objects))); !strings.Contains(objects, "--service-node-port-range=20000-22767") {
		t.Errorf("kube-router is not given the API server's node ports:\n%s", objects)
	}
}
