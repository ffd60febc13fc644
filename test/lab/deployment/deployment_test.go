//go:build linux

package deployment_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"keelson/agent/config"
	"keelson/test/armexpand"
	"keelson/test/fixture"
	"keelson/test/lab/azure"
	"keelson/test/lab/deployment"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

const (
	kubernetes = "orchestratorProfile.kubernetesConfig."
	subnetID   = "/subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/own/subnets/nodes"
)

var engine armexpand.Engine

func TestMain(m *testing.M) {
	defer engine.Close()
	m.Run()
}

// A template is the minimal example with settings, as ARM's engine expands it.
type template struct {
	layout.Premises
	resources []armexpand.Resource
}

func evaluate(t *testing.T, settings ...string) template {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out ARM's engine")
	}
	var args []string
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	folder := fixture.Must(layout.Read(labtest.Generate(t, "examples/minimal.json", args...)))
	d := fixture.Must(deployment.Open(folder))
	d.UseAgent("https://agents.test", strings.Repeat("0", 64))
	var body struct {
		Properties struct{ Template, Parameters json.RawMessage }
	}
	must(t, json.Unmarshal(fixture.Must(d.Body()), &body))
	evaluated, err := engine.Expand(armexpand.Request{
		Template: deployment.ForCloud(string(body.Properties.Template), folder.Location), Parameters: body.Properties.Parameters,
		Location: folder.Location, ResourceGroup: layout.ResourceGroup,
	})
	if errors.Is(err, armexpand.ErrUnavailable) {
		fixture.Skip(t, err.Error())
	}
	must(t, errors.Join(err, evaluated.Err()))
	return template{folder.Premises, evaluated.Resources}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// into sends the resources in the template's order, as far as they depend on none that is still to come.
func (p template) into(s *deployment.Subscription) error {
	err := s.Prepare(p.Premises)
	for _, r := range p.resources {
		err = errors.Join(err, s.Learn(deployment.Configs(r.Properties)))
	}
	for left := slices.Clone(p.resources); len(left) > 0 && err == nil; {
		i := slices.IndexFunc(left, func(r armexpand.Resource) bool {
			return !slices.ContainsFunc(left, func(other armexpand.Resource) bool { return slices.Contains(r.DependsOn, other.ID) })
		})
		err, left = s.Put(left[i], deployment.Late{}), slices.Delete(left, i, i+1)
	}
	return err
}

func translate(t *testing.T, settings ...string) layout.Layout {
	t.Helper()
	var s deployment.Subscription
	must(t, evaluate(t, settings...).into(&s))
	return s.Layout()
}

func describe(l layout.Layout) (lines []string) {
	for _, m := range l.Machines {
		out := "out as " + m.Outbound.String()
		if m.Isolated {
			out = "isolated"
		} else if !m.Outbound.IsValid() {
			out = "out by the user's path"
		}
		lines = append(lines, fmt.Sprintf("%s %s %s/%d+%d disks %v, %s", m.Name, m.Role, m.Address, m.Subnet.Bits(), len(m.Secondary), m.Disks, out))
	}
	for _, b := range l.Network.Balancers {
		line := fmt.Sprint(b.Frontend, " to ", b.Backends)
		if b.Probe != nil {
			line += fmt.Sprint(" if ", *b.Probe)
		}
		lines = append(lines, line)
	}
	for name, address := range l.Network.Names {
		lines = append(lines, fmt.Sprint(name, " is ", address))
	}
	return lines
}

func TestTranslate(t *testing.T) {
	minimal := []string{
		"k8s-master-15517140-0 master 10.240.255.5/16+0 disks [0], out as 198.18.1.4",
		"k8s-workers-15517140-vmss000000 workers 10.240.30.243/16+0 disks [], out as 198.18.1.5",
		"198.18.1.4:443 to [10.240.255.5:443] if {https 443 /readyz 5s 2}",
		"198.18.1.4:22 to [10.240.255.5:22]",
		"minimal.westus2.cloudapp.azure.com is 198.18.1.4",
	}
	for name, test := range map[string]struct {
		settings []string
		want     []string
	}{
		"the minimal example": {want: minimal},
		"three masters, an availability set with disks, and a NAT gateway": {settings: []string{
			"masterProfile.count=3", "agentPoolProfiles[0].availabilityProfile=AvailabilitySet", "agentPoolProfiles[0].diskSizesGB[0]=64",
			kubernetes + "outboundType=natGateway",
		}, want: []string{
			"k8s-master-15517140-0 master 10.240.255.5/16+0 disks [0], out as 198.18.1.4",
			"k8s-master-15517140-1 master 10.240.255.6/16+0 disks [0], out as 198.18.1.4",
			"k8s-master-15517140-2 master 10.240.255.7/16+0 disks [0], out as 198.18.1.4",
			"k8s-workers-15517140-0 workers 10.240.0.4/16+0 disks [0], out as 198.18.1.4",
			"198.18.1.5:443 to [10.240.255.5:443 10.240.255.6:443 10.240.255.7:443] if {https 443 /readyz 5s 2}",
			"198.18.1.5:22 to [10.240.255.5:22]",
			"198.18.1.5:2201 to [10.240.255.6:22]",
			"198.18.1.5:2202 to [10.240.255.7:22]",
			"10.240.255.15:443 to [10.240.255.5:443 10.240.255.6:443 10.240.255.7:443] if {https 443 /readyz 5s 2}",
			"minimal.westus2.cloudapp.azure.com is 198.18.1.5",
		}},
		"scale-set masters, Azure CNI and a public address for each node": {settings: []string{
			"masterProfile.availabilityProfile=VirtualMachineScaleSets", kubernetes + "networkPlugin=azure", "agentPoolProfiles[0].enableVMSSNodePublicIP=true",
		}, want: []string{
			"k8s-master-15517140-vmss000000 master 10.240.30.243/16+30 disks [0], out as 198.18.1.4",
			"k8s-workers-15517140-vmss000000 workers 10.248.30.17/13+30 disks [], out as 198.18.1.6",
			"198.18.1.6:0 to [10.248.30.17:0]",
			"198.18.1.4:443 to [10.240.30.243:443] if {https 443 /readyz 5s 2}",
			"198.18.1.4:50001 to [10.240.30.243:22]",
			"10.240.255.10:443 to [10.240.30.243:443] if {https 443 /readyz 5s 2}",
			"minimal.westus2.cloudapp.azure.com is 198.18.1.4",
		}},
		"a private cluster in the user's VNET, with the user's routes": {settings: []string{
			"masterProfile.vnetSubnetID=" + subnetID, "agentPoolProfiles[0].vnetSubnetID=" + subnetID, "masterProfile.firstConsecutiveStaticIP=10.239.255.239",
			kubernetes + "privateCluster.enabled=true", kubernetes + "outboundType=userDefinedRouting",
		}, want: []string{
			"k8s-master-15517140-0 master 10.239.255.239/16+0 disks [0], out by the user's path",
			"k8s-workers-15517140-vmss000000 workers 10.239.30.243/16+0 disks [], out by the user's path",
		}},
		"dual stack, of which the lab has IPv4": {settings: []string{"featureFlags.enableIPv6DualStack=true"}, want: minimal},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, describe(translate(t, test.settings...))); diff != "" {
				t.Errorf("layout (-want +got):\n%s", diff)
			}
		})
	}
}

func TestASubscriptionKeepsWhatItChose(t *testing.T) {
	var s deployment.Subscription
	s.Place("workers", deployment.Instance{ID: 35, Address: netip.MustParseAddr("10.240.1.2")})
	must(t, evaluate(t).into(&s))
	master, worker := s.Layout().Machines[0], s.Layout().Machines[1]
	if _, err := s.Add("workers", deployment.Instance{ID: 35}); err == nil {
		t.Error("two instances have one id")
	}
	if _, err := s.Add(layout.Master, deployment.Instance{ID: deployment.NewID}); err == nil {
		t.Error("an availability set took an instance")
	}
	if err := s.Move(worker, netip.MustParseAddr("10.9.9.9")); err == nil {
		t.Error("a machine left its subnet")
	}
	vm, _ := s.Find(master.VM.ResourceID)
	must(t, s.Delete(append(deployment.Disks(vm), vm.ID)...))
	if left := s.Layout(); len(left.Machines) != 1 || len(left.Network.Balancers[0].Backends) != 0 {
		t.Errorf("a deleted master is still in %q", describe(left))
	}

	must(t, evaluate(t, "masterProfile.count=3", "agentPoolProfiles[0].count=2").into(&s))
	grown := describe(s.Layout())
	for _, want := range []string{
		"k8s-master-15517140-0 master 10.240.255.5/16+0 disks [0], out as 198.18.1.4",
		"k8s-workers-15517140-vmss00000z workers 10.240.1.2/16+0 disks [], out as 198.18.1.5",
		"k8s-workers-15517140-vmss00001a workers 10.240.30.243/16+0 disks [], out as 198.18.1.5",
		"10.240.255.15:443 to [10.240.255.5:443 10.240.255.6:443 10.240.255.7:443] if {https 443 /readyz 5s 2}",
	} {
		if !slices.Contains(grown, want) {
			t.Errorf("no %q in %q", want, grown)
		}
	}
}

func TestAMachineHasItsClustersVersionBeforeItsExtension(t *testing.T) {
	var s deployment.Subscription
	must(t, evaluate(t, "orchestratorProfile.orchestratorRelease=1.33", "orchestratorProfile.orchestratorVersion=1.33.4").into(&s))
	must(t, s.Delete(s.Layout().Machines[0].VM.ResourceID+"/extensions/keelson"))
	if m := s.Layout().Machines[0]; m.Provision != nil || m.Kubernetes != "1.33.4" {
		t.Errorf("%s is provisioned by %q, and has the images of %q", m.Name, m.Provision, m.Kubernetes)
	}
}

func admits(m layout.Machine, from netip.Addr, port uint16) bool {
	matches := func(r layout.Rule) bool {
		ports := r.Destination.Ports
		return r.Source.Addresses.Contains(from) && r.Destination.Addresses.Contains(m.Address) &&
			(ports == layout.Ports{} || ports.First <= port && port <= ports.Last)
	}
	return !slices.ContainsFunc(m.SecurityGroups, func(g layout.SecurityGroup) bool {
		i := slices.IndexFunc(g.Inbound, matches)
		return i >= 0 && !g.Inbound[i].Allow
	})
}

func TestSecurityRulesKnowTheClustersOwnAddresses(t *testing.T) {
	l := translate(t, kubernetes+"authorizedIPRanges[0]=203.0.113.0/24")
	master, worker := l.Machines[0], l.Machines[1]
	for _, test := range []struct {
		from netip.Addr
		port uint16
		want bool
	}{
		{netip.MustParseAddr("203.0.113.9"), 443, true},
		{netip.MustParseAddr("203.0.113.9"), 22, false},
		{layout.Operator, 443, false},
		{worker.Outbound, 443, true},
		{worker.Address, 22, true},
	} {
		if got := admits(master, test.from, test.port); got != test.want {
			t.Errorf("port %d from %s: admitted = %t", test.port, test.from, got)
		}
	}
}

// nodeConfig returns the config in a machine's script.
func nodeConfig(t *testing.T, m layout.Machine) *config.Node {
	t.Helper()
	longest := slices.MaxFunc(regexp.MustCompile(`[\w+/=]+`).FindAllString(string(m.Files[0].Content), -1),
		func(a, b string) int { return len(a) - len(b) })
	text, err := base64.StdEncoding.DecodeString(longest)
	if err != nil {
		t.Fatal(err)
	}
	node, err := config.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func TestScriptsCarryStandInsForWhatOnlyAzureKnows(t *testing.T) {
	master := translate(t, kubernetes+"useManagedIdentity=true", kubernetes+"enableEncryptionWithExternalKms=true",
		"masterProfile.availabilityProfile=VirtualMachineScaleSets").Machines[0]
	node := nodeConfig(t, master)
	if left := regexp.MustCompile(`placeholder\.\S*`).FindAllString(string(node.Marshal()), -1); left != nil {
		t.Errorf("placeholders are left: %q", left)
	}
	if err := uuid.Validate(node.Azure.ManagedIdentity.ClientID); err != nil {
		t.Errorf("the identity's client id is %q: %v", node.Azure.ManagedIdentity.ClientID, err)
	}
	if node.Azure.Endpoints.Metadata != azure.MetadataURL {
		t.Errorf("the metadata service is at %q", node.Azure.Endpoints.Metadata)
	}
	if a := node.Azure; a.TenantID != layout.Tenant || a.SubscriptionID != layout.Subscription {
		t.Errorf("the engine evaluated for the tenant %s and the subscription %s", a.TenantID, a.SubscriptionID)
	}
	if node.Azure.ResourceGroup != layout.ResourceGroup {
		t.Errorf("the resource group is %q", node.Azure.ResourceGroup)
	}
}

// The lab is only a test of templates if a wrong one builds a wrong lab.
func TestFaultsInATemplateShow(t *testing.T) {
	sound := evaluate(t)
	for _, test := range []struct{ old, new, want string }{
		{`"outboundRules"`, `"other"`, "isolated"},
		{`"10.240.255.5"`, `"10.241.0.5"`, "outside its subnet"},
		{`/probes/readyz`, `/probes/other`, "has no"},
		{`"script"`, `"other"`, "would run nothing"},
	} {
		broken := template{Premises: sound.Premises}
		for _, r := range sound.resources {
			var changed armexpand.Resource
			must(t, json.Unmarshal([]byte(strings.ReplaceAll(string(r.JSON), test.old, test.new)), &changed))
			broken.resources = append(broken.resources, changed)
		}
		var s deployment.Subscription
		err := broken.into(&s)
		if got := fmt.Sprint(err, describe(s.Layout())); !strings.Contains(got, test.want) {
			t.Errorf("with %s for %s: %s, want %q in it", test.new, test.old, got, test.want)
		}
	}
}

func TestASovereignCloudWithAVault(t *testing.T) {
	l := translate(t, "location=chinanorth3", kubernetes+"useManagedIdentity=true", kubernetes+"enableEncryptionWithExternalKms=true")
	node, c := nodeConfig(t, l.Machines[0]).Azure, l.Cloud
	if node.Cloud != config.ChinaCloud || c.ResourceManager != "https://management.chinacloudapi.cn" {
		t.Errorf("the node is in %s, and Resource Manager at %s", node.Cloud, c.ResourceManager)
	}
	vault := c.Vaults[0]
	if key := vault.Keys[0]; vault.URL != "https://"+node.KMS.Vault+".vault.azure.cn" || key.Name != node.KMS.Key || key.Version != node.KMS.Version {
		t.Errorf("the node uses %+v, and the vault is %+v", node.KMS, vault)
	}
	if !slices.ContainsFunc(c.Assignments, func(a layout.Assignment) bool { return a.Role == layout.CryptoUser && a.Scope == vault.ResourceID }) {
		t.Errorf("nobody may use the key: %+v", c.Assignments)
	}
	for _, r := range c.Resources {
		if strings.Contains(string(r.Properties), "protectedSettings") {
			t.Errorf("%s shows its secrets", r.ID)
		}
	}
}
