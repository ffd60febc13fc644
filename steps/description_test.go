package steps_test

import (
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/steps"
)

func TestADescriptionNeedsAKnownVersion(t *testing.T) {
	for version, known := range map[string]bool{"v1.34": true, "1.34.3": true, "1.34.99": false, "v 1.34": false, "v v": false} {
		d := &config.Prefetch{APIVersion: config.APIVersion, Kind: config.PrefetchKind, Versions: config.Versions{Kubernetes: version}}
		problems := steps.Complete(d)
		if known != (len(problems) == 0) || !known && !strings.Contains(problems.Error(), "versions.kubernetes") {
			t.Errorf("%q has the problems %v", version, problems)
		}
	}
}
