package steps_test

import (
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/steps"
)

// pinnedAlike has the kubelet's digest pasted for kubectl too.
func pinnedAlike() (artifacts, digests map[string]string) {
	const kubelet, kubectl = "https://files.example/kubelet", "https://files.example/kubectl"
	return map[string]string{"kubelet": kubelet, "kubectl": kubectl}, map[string]string{kubelet: strings.Repeat("a", 64), kubectl: strings.Repeat("A", 64)}
}

func TestADescriptionCannotPinTwoProgramsAlike(t *testing.T) {
	d := &config.Prefetch{APIVersion: config.APIVersion, Kind: config.PrefetchKind, Versions: config.Versions{Kubernetes: "1.34"}}
	d.Artifacts, d.Digests = pinnedAlike()
	if problems := steps.Complete(d); !strings.HasPrefix(problems.Error(), "artifacts.kubectl: has the same SHA-256 as kubelet") {
		t.Errorf("the problems are %v", problems)
	}
}

func TestADescriptionNeedsAKnownVersion(t *testing.T) {
	for version, known := range map[string]bool{"v1.34": true, "1.34.3": true, "1.34.99": false, "v 1.34": false, "v v": false} {
		d := &config.Prefetch{APIVersion: config.APIVersion, Kind: config.PrefetchKind, Versions: config.Versions{Kubernetes: version}}
		problems := steps.Complete(d)
		if known != (len(problems) == 0) || !known && !strings.Contains(problems.Error(), "versions.kubernetes") {
			t.Errorf("%q has the problems %v", version, problems)
		}
	}
}
