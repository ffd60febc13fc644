package membership

import (
	"net/netip"
	"testing"
)

func TestAMasterThatIsFencedOutRestoresLast(t *testing.T) {
	low, high := netip.MustParseAddr("10.0.0.4"), netip.MustParseAddr("10.0.0.5")
	both, fenced := &Cluster{Members: []Member{{Master: Master{Address: low}}, {Master: Master{Address: high}}}}, &Cluster{Members: []Member{{Master: Master{Address: high}}}}
	for serving, first := range map[*Cluster]netip.Addr{nil: low, both: low, fenced: high} {
		if goesFirst(serving, low, high) != (first == low) || goesFirst(serving, high, low) != (first == high) {
			t.Errorf("with %v serving, %s must go first", serving, first)
		}
	}
}

func TestAVoterThatHasYetToHearOfTheLeaderMayBeElecting(t *testing.T) {
	a, c := master("a"), master("c")
	pair := []Member{voter(a), voter(c)}
	for name, test := range map[string]struct {
		view View
		want bool
	}{
		"none has a quorum":             {seen(running(a, false, pair...), running(c, false, pair...)), true},
		"the other was asked later":     {seen(running(a, false, pair...), running(c, true, pair...)), true},
		"it serves":                     {seen(running(a, true, pair...), running(c, false, pair...)), false},
		"it has been removed":           {seen(running(a, false, pair...), running(c, true, voter(c))), false},
		"it is listed, and has no data": {seen(blank(a), running(c, true, pair...)), false},
	} {
		if got := test.view.MayBeElecting(); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
