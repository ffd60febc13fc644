package arm

import "testing"

func TestClusterIDIsAKSEngines(t *testing.T) {
	for prefix, want := range map[string]string{"anchor": "12604414", "Anchor": "22752663", "minimal": "15517140"} {
		if got := ClusterID(prefix); got != want {
			t.Errorf("ClusterID(%q) = %s, want %s", prefix, got, want)
		}
	}
}
