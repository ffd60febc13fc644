package vmsize

import (
	"strings"
	"testing"
)

func TestAbilities(t *testing.T) {
	for name, want := range map[string]string{
		"Standard_A2_v2":           "gen1 gen1-only slow",
		"Standard_B2ms":            "premium ephemeral gen1 gen2 slow burstable",
		"Standard_D2":              "gen1 gen1-only slow",
		"Standard_D2_v2":           "gen1 gen1-only accelerated",
		"Standard_DS2_v2":          "premium ephemeral gen1 gen2 accelerated",
		"Standard_DS13-4_v2_Promo": "premium ephemeral gen1 gen2 accelerated",
		"Standard_D2_v3":           "gen1 gen1-only",
		"standard_d2s_v3":          "premium ephemeral gen1 gen2",
		"Standard_D4s_v3":          "premium ephemeral gen1 gen2 accelerated",
		"Standard_D2s_v5":          "premium gen1 gen2 accelerated",
		"Standard_E8-4ads_v5":      "premium ephemeral gen1 gen2 accelerated",
		"Standard_D2pds_v5":        "arm premium ephemeral gen2 accelerated",
		"Standard_D4s_v6":          "premium gen2 accelerated",
		"Standard_NC6":             "gen1 gen1-only",
		"Standard_NC4as_T4_v3":     "premium ephemeral gen1 gen2",
		"Standard_NC24ads_A100_v4": "premium ephemeral gen2",
		"Standard_NV6ads_A10_v5":   "premium ephemeral gen1 gen2",
		"Standard_NP10s":           "premium ephemeral gen1",
		"Standard_M416s_8_v2":      "premium ephemeral gen2",
		"Standard_DC2s_v3":         "premium gen2",
	} {
		s, ok := Parse(name)
		var got []string
		for _, ability := range []struct {
			name string
			has  bool
		}{
			{"arm", s.Arm()}, {"premium", s.PremiumDisks()}, {"ephemeral", s.EphemeralOSDisk()}, {"gen1", s.Generation1()}, {"gen1-only", s.Generation1Only()},
			{"gen2", s.Generation2()}, {"accelerated", s.AcceleratedNetworking()}, {"slow", s.NoAcceleratedNetworking()}, {"burstable", s.Burstable()},
		} {
			if ability.has {
				got = append(got, ability.name)
			}
		}
		if !ok || strings.Join(got, " ") != want {
			t.Errorf("%s: parsed = %t, abilities = %q, want %q", name, ok, got, want)
		}
	}
}

func TestOtherNamesAreNotGuessedAt(t *testing.T) {
	for _, name := range []string{"", "D2s_v3", "Standard_", "Standard_Experimental"} {
		if s, ok := Parse(name); ok || s.Arm() || s.PremiumDisks() || s.AcceleratedNetworking() {
			t.Errorf("Parse(%q) = %+v, %t, want no size", name, s, ok)
		}
	}
}
