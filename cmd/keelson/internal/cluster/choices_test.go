package cluster

import (
	"fmt"
	"strings"
	"testing"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/document"
	"keelson/cmd/keelson/internal/legacy"
	"keelson/manifests/versions"
)

const windowsFirst = "agentPoolProfiles[0].osType=Windows,windowsProfile.adminUsername=ops,windowsProfile.adminPassword=Some-Passw0rd,"

func TestServer2022MovesToItsOwnOffer(t *testing.T) {
	const old = windowsFirst + "windowsProfile.windowsOffer=WindowsServer"
	for sets, moves := range map[string]bool{
		old: true,
		old + ",windowsProfile.windowsSku=2022-Datacenter-Core": true,
		old + ",windowsProfile.windowsSku=2025-datacenter-core": false,
		old + ",windowsProfile.windowsPublisher=other":          false,
		hub + old: false,
	} {
		want := apimodel.WindowsOffer
		if moves {
			want = apimodel.Windows2022Offer
		}
		d := draft(minimal, sets)
		if got := d.Model.Windows.Offer; got != want || strings.Contains(d.Notices.Error(), "windowsOffer") != moves {
			t.Errorf("%s: the offer is %s, want %s; notices: %v", sets, got, want, d.Notices)
		}
		root, _ := document.Read(minimal)
		problems := apimodel.Set(root, []string{sets})
		legacy.Migrate(root, versions.Builtin())
		if got := root.Get("properties", "windowsProfile", "windowsOffer").Text(); got != want {
			t.Errorf("%s: migrate gives %s, want %s (%v)", sets, got, want, problems)
		}
	}
}

func TestAnEphemeralWindowsPoolGetsTheSmallImage(t *testing.T) {
	m := draft(minimal, append(morePools(2), windowsFirst+"agentPoolProfiles[0].storageProfile=Ephemeral,agentPoolProfiles[1].osType=Windows")...).Model
	if got := fmt.Sprintln(m.Windows.SKU, m.Pools[0].OSDiskSizeGB, m.Pools[1].OSDiskSizeGB); got != "2022-datacenter-core-smalldisk 0 127\n" {
		t.Errorf("the SKU and the pools' disks are %s", got)
	}
}

func TestOnePlacementGroupInZonesGetsFixedSpreading(t *testing.T) {
	d := draft(minimal, "agentPoolProfiles[0].singlePlacementGroup=true,agentPoolProfiles[0].availabilityZones=1")
	if got := d.Model.Pools[0].FaultDomains; got != 5 || len(d.Problems) > 0 {
		t.Errorf("%d fault domains: %v", got, d.Problems)
	}
}

func TestOutboundAddressesThatAddNoPortsGetAWarning(t *testing.T) {
	for _, c := range []struct {
		workers, addresses, ports int
		warns                     bool
	}{{50, 1, 0, false}, {50, 2, 0, true}, {50, 2, 2048, false}, {51, 2, 0, false}, {100, 3, 0, true}, {101, 4, 0, false}, {1000, 16, 0, false}} {
		d := draft(minimal, fmt.Sprintf("agentPoolProfiles[0].count=%d,%sloadBalancerOutboundIPs=%d,%sallocatedOutboundPorts=%d", c.workers, kc, c.addresses, kc, c.ports))
		if strings.Contains(d.Warnings.Error(), "add no SNAT ports") != c.warns || len(d.Problems) > 0 {
			t.Errorf("%+v: warnings %v, problems %v", c, d.Warnings, d.Problems)
		}
	}
}
