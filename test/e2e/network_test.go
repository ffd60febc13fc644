//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"

	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

// natModel has Azure CNI, a NAT gateway and an API that one address may reach.
const natModel = "test/templates/testdata/nat-authorized-ranges.json"

func generateNAT(t *testing.T, settings ...string) string {
	if !labtest.Soak() {
		settings = append(settings, "agentPoolProfiles[0].count=1")
	}
	return labtest.Generate(t, natModel, setEach("", settings...)...)
}

func TestAzureCNIBehindANATGateway(t *testing.T) {
	l, ctx := labtest.Start(t), t.Context()
	dir := generateNAT(t)
	must(t, l.Deploy(ctx, dir, lab.Crowded("workers")))
	worker := nodeOf(t, l, "workers")
	worker.sh(fmt.Sprintf(`mkdir -p /etc/netplan; echo 'network: {ethernets: {eth0: {dhcp4: true, addresses: [%s/12]}}}' >/etc/netplan/50-cloud-init.yaml`, worker.Secondary[0]))
	provisionAll(t, l)
	wantOnlyAuthorizedCallers(t, l)

	wantOnlyPrimary := func() {
		t.Helper()
		if held := strings.Fields(worker.sh("ip -4 -br address show eth0"))[2:]; len(held) != 1 || !strings.HasPrefix(held[0], worker.Address.String()+"/") {
			t.Errorf("the host holds %q, and its primary address is %s", held, worker.Address)
		}
	}
	wantOnlyPrimary()
	if left := worker.sh("cat /etc/netplan/*; ls /opt/cni/bin"); strings.Contains(left, worker.Secondary[0].String()) || strings.Contains(left, "telemetry") {
		t.Errorf("the host has:\n%s", left)
	}

	c := startTraffic(t, l)
	defer c.explain()
	c.wantSeenAs(c.near, c.address, c.far, podPort)
	c.wantSeenAs(c.near, c.address, c.onHost, nodesPort)
	if address := c.address(c.near); !slices.Contains(worker.Secondary, address) {
		t.Errorf("a pod has %s, which is not of its node's interface", address)
	}
	for _, n := range []node{c.far.on, worker} {
		if result := runKept(n); result.Changed != 0 || result.Failure != nil || result.Warnings != nil {
			t.Errorf("%s: a second run: %+v", n.Name, result)
		} else {
			t.Logf("%s: a second run took %.3f s", n.Name, result.Seconds)
		}
	}

	policyAndMetadata(t, l, c, dir, func() {
		// kube-router comes back long before kube-proxy notices, so jumps that are behind its own are the unit's.
		worker.sh("systemctl restart nftables")
		c.wantServerOpenTo(false, true)
		wantProxyJumps(worker)

		must(t, worker.Reboot(ctx))
		must(t, l.WaitReady(ctx, worker.Host))
		c.wantSeenAs(c.near, c.address, c.far, podPort)
		wantOnlyPrimary()
		c.wantPolicyAndServices()
		wantProxyJumps(worker)

		const router = "pgrep --exact kube-router"
		before := worker.sh(router)
		if after := worker.sh("systemctl restart " + manifests.NetworkUnit + "; sleep 0.5; " + router); after != before {
			t.Errorf("with no flush, kube-router went from process %s to %s", before, after)
		}
		wantProxyJumps(worker)
	})
}

// wantProxyJumps waits until a chain that both write has kube-router's jump, and then each of kube-proxy's once.
func wantProxyJumps(n node) {
	n.t.Helper()
	want := []string{"KUBE-ROUTER-FORWARD", "KUBE-PROXY-FIREWALL", "KUBE-FORWARD", "KUBE-SERVICES", "KUBE-EXTERNAL-SERVICES"}
	eventually(n.t, func() error {
		if got := strings.Fields(n.sh(`nft list chain ip filter FORWARD 2>/dev/null | sed -n 's/.* jump //p'`)); !slices.Equal(got, want) {
			return fmt.Errorf("%s: FORWARD jumps to %q", n.Name, got)
		}
		return nil
	})
}

func TestKubenetInTheUsersVNET(t *testing.T) {
	const subnets = "/subscriptions/" + layout.Subscription + "/resourceGroups/theirs/providers/Microsoft.Network/virtualNetworks/vnet/subnets/"
	l, ctx := labtest.Start(t), t.Context()
	dir := generateNAT(t, kubernetesConfig+"networkPlugin=kubenet", kubernetesConfig+"kubeProxyMode=nftables",
		"masterProfile.vnetSubnetID="+subnets+"nodes", "masterProfile.firstConsecutiveStaticIP=10.100.0.200", "agentPoolProfiles[0].vnetSubnetID="+subnets+"nodes")
	theirs := lab.Subnet{Range: netip.MustParsePrefix("10.100.0.0/24"), NATGateway: true, Unrouted: true}
	must(t, l.UseSubnets(ctx, theirs))
	must(t, l.Deploy(ctx, dir))
	provisionAll(t, l)
	wantOnlyAuthorizedCallers(t, l)

	c := startTraffic(t, l)
	defer c.explain()
	master := c.far.on
	if master.Outbound != layout.OwnGateway {
		t.Errorf("the master leaves from %s, not by the user's gateway", master.Outbound)
	}
	c.wantSeenAs(c.near, c.address, c.server, podPort)
	c.wantSeenAs(c.near, func(pod caller) netip.Addr { return pod.on.Address }, c.onHost, nodesPort)
	c.wantSeenAs(c.far, c.address, c.far, podPort)
	if _, err := c.call(c.near, c.address(c.far), podPort); err == nil {
		t.Error("pods cross nodes without the route table, so this shows nothing")
	}
	command := "az network vnet subnet update --ids " + subnets + "nodes --route-table " + labGroupID + "/providers/Microsoft.Network/routeTables/k8s-master-"
	if result := runKept(master); result.Failure != nil || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Evidence, command) {
		t.Errorf("without the route table: %+v, %+v", result.Failure, result.Warnings)
	}
	if said := fixture.Must(master.RunAgent(ctx, "diagnose", "--output=json")); !strings.Contains(said.Stdout, command) {
		t.Errorf("diagnose does not name the route table:\n%s%s", said.Stdout, said.Stderr)
	}

	theirs.Unrouted = false
	must(t, l.UseSubnets(ctx, theirs))
	c.wantSeenAs(c.near, c.address, c.far, podPort)
	for _, changes := range []int{1, 0} {
		if result := runKept(master); result.Failure != nil || result.Warnings != nil || result.Changed != changes {
			t.Errorf("with the route table: %+v", result)
		}
	}
	policyAndMetadata(t, l, c, dir, func() {
		worker := c.server.on
		worker.sh("systemctl start nftables")
		c.wantPolicyAndServices()
		must(t, worker.Reboot(ctx)) // for the host port, which only a new sandbox writes again
		must(t, l.WaitReady(ctx, worker.Host))
		c.wantPolicyAndServices()
	})
}

func wantOnlyAuthorizedCallers(t *testing.T, l *lab.Lab) {
	t.Helper()
	ask := func(from netip.Addr) error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		client := fixture.Must(kubernetes.NewForConfig(fixture.Must(l.ThroughFrom(t.Context(), from))))
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}
	eventually(t, func() error { return ask(netip.MustParseAddr("203.0.113.7")) })
	if err := ask(layout.Outsider); !os.IsTimeout(err) {
		t.Errorf("an outsider's call should go unanswered; got %v", err)
	}
}

// policyAndMetadata switches network policy on and off again, as a user would: by a new template.
func policyAndMetadata(t *testing.T, l *lab.Lab, c *traffic, dir string, disturb func()) {
	redeploy := func(setting string) {
		must(t, l.Deploy(t.Context(), labtest.Generate(t, filepath.Join(dir, "apimodel.json"), "--set", kubernetesConfig+setting)))
		provisionAll(t, l)
	}
	c.wantServerOpenTo(true, true)
	eventually(t, func() error {
		_, err := c.run(c.near, "echo | timeout 3 nc mirror.lab.test 443")
		return err
	})

	redeploy("networkPolicy=calico")
	c.admitOnly()
	c.wantServerOpenTo(false, false)
	c.admitOnly(c.far)
	c.wantServerOpenTo(false, true)
	disturb()
	c.wantMetadata(false)

	redeploy("allowPodIMDS=true")
	c.wantServerOpenTo(true, true)
	c.wantMetadata(true)
	for _, n := range []node{c.far.on, c.server.on} {
		if left := n.sh(`nft list ruleset | grep -E 'KUBE-(ROUTER|NWPLCY|POD-FW)' || true; ls /var/lib/keelson | grep policy || true`); left != "" {
			t.Errorf("%s still has:\n%s", n.Name, left)
		}
	}
}
