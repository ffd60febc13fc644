//go:build linux

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/test/fixture"
	"keelson/test/lab/labtest"
)

// An offlineRelease is one entry of a version file.
type offlineRelease struct {
	Kubernetes string            `json:"kubernetes"`
	Digests    map[string]string `json:"digests"`
}

// TestDisconnectedStackHub deploys, scales and upgrades on a stamp that has AD FS and an
// authority of its own, and whose machines reach nothing but the stamp's services.
func TestDisconnectedStackHub(t *testing.T) {
	needSoak(t)
	const model, older, newer = stackHubModel, oldKubernetes, newKubernetes
	d, ctx := newDayTwo(t), t.Context()
	must(t, d.lab.Prepare(ctx, filepath.Join("..", "..", model)))
	must(t, d.lab.Disconnect(ctx))
	at := func(version string) string {
		return "orchestratorProfile.orchestratorRelease=,orchestratorProfile.orchestratorVersion=" + version
	}

	// The lab's builds are not the publishers' bytes, so a version file pins them.
	var releases []offlineRelease
	bundles := map[string]string{}
	for _, version := range []string{older, newer} {
		dir, release := labtest.Generate(t, model, "--set", at(version)), offlineRelease{version, map[string]string{}}
		bundles[version] = filepath.Join(dir, "offline.zip")
		args := []string{labtest.Program(t, "agent"), "prefetch", "--write-bundle", bundles[version], "--timeout", "3m"}
		for _, role := range []string{"master", "workers"} {
			file := filepath.Join(dir, "nodes", role+".yaml")
			text := fixture.Must(d.lab.Offer(ctx, fixture.Must(os.ReadFile(file))))
			must(t, os.WriteFile(file, text, 0o600))
			maps.Copy(release.Digests, fixture.Must(config.Parse(text)).Digests)
			args = append(args, "--config", file)
		}
		said, err := fixture.Must(d.lab.Operator(ctx, args...)).CombinedOutput()
		if t.Log(string(said)); err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release)
	}
	versions := filepath.Join(t.TempDir(), "versions.json")
	must(t, os.WriteFile(versions, fixture.Must(json.Marshal(map[string][]offlineRelease{"versions": releases})), 0o600))

	flags := []string{"--set", at(older), "--versions-file", versions, "--azure-env", "AzureStackCloud", "--identity-system", "adfs", "-l", "local", "--offline-bundle"}
	d.keelson(answerTime, d.deployArgs(model, append(flags, bundles[newer])...)...).require(t, failure.BundleIncomplete.Exit, "v"+older)
	d.deploy(model, append(flags, bundles[older])...).require(t, 0, "Every node is Ready")
	d.requireReady(2)

	// A later machine needs no bundle: the stamp has it.
	must(t, os.Remove(bundles[older]))
	d.mustLive(deployTime, "scale", "--new-node-count", "2")
	d.requireReady(3)

	d.mustLive(2*deployTime, "upgrade", "--upgrade-version", newer, "--versions-file", versions, "--offline-bundle", bundles[newer])
	for _, n := range d.requireReady(3) {
		if got := n.Status.NodeInfo.KubeletVersion; !strings.HasPrefix(got, "v"+newer) {
			t.Errorf("%s has %s", n.Name, got)
		}
	}
}
