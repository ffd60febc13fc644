//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/outbound"
	"keelson/manifests"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

const stackHubModel = "test/e2e/testdata/stack-hub.json"

// TestStackHub deploys a template to a stand-in stamp, which has AD FS, an authority of its own and no metadata service.
func TestStackHub(t *testing.T) { onStackHub(t, labtest.Start(t)) }

func TestStackHubWithTheRealCloudProvider(t *testing.T) { onStackHub(t, labtest.StartWithRealCloud(t)) }

// On kubenet the real cloud controller writes the routes, and the real node manager holds pods back until it has.
func TestTheRealCloudControllerRoutesPods(t *testing.T) {
	l := labtest.StartWithRealCloud(t)
	master, worker := deployOnStackHub(t, l, "--set", kubernetesConfig+"networkPlugin=kubenet,"+kubernetesConfig+"enableEncryptionWithExternalKms=false")
	must(t, l.Check(t.Context()))
	if routes := fixture.Must(l.Routes(t.Context())); len(routes) != 2 {
		t.Errorf("the route table has %v", routes)
	}
	cloudRightsSuffice(t, l, master, worker)
}

func deployOnStackHub(t *testing.T, l *lab.Lab, args ...string) (master, worker node) {
	must(t, l.Deploy(t.Context(), labtest.Generate(t, stackHubModel, args...)))
	master, worker = nodeOf(t, l, layout.Master), nodeOf(t, l, "workers")
	t.Cleanup(func() {
		showOnFailure(t, "tail -n 12 /var/log/pods/*cloud*/*/*.log /var/log/pods/*kms*/*/*.log | cut -c-500", master, worker)
	})
	provisionAll(t, l)
	return master, worker
}

func onStackHub(t *testing.T, l *lab.Lab) {
	master, worker := deployOnStackHub(t, l)
	for _, part := range []struct {
		name string
		run  func(t *testing.T, l *lab.Lab, master, worker node)
	}{
		{"every Node is initialised", initialisedNodes},
		{"pods reach each other on the addresses of interfaces.json", podsOnTheStamp},
		{"the API refuses the cloud provider nothing", cloudRightsSuffice},
		{"a Secret in etcd is the ciphertext of the stamp's Key Vault", secretsOnTheStamp},
		{"each role has its own login, and no key of the guest agent's", loginsOnTheStamp},
		{"a run that changes nothing asks the stamp nothing", quietOnTheStamp},
		{"a wrong secret changes nothing, and new settings restart only their readers", newSettingsOnTheStamp},
		{"a cloud controller that cannot start is named with its own words", crashingCloudController},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(t, l, node{master.Host, t}, node{worker.Host, t}) })
	}
}

func initialisedNodes(t *testing.T, l *lab.Lab, master, worker node) {
	for _, n := range []node{master, worker} {
		live := fixture.Must(fixture.Must(l.Client(t.Context())).CoreV1().Nodes().Get(t.Context(), n.Name, metav1.GetOptions{}))
		t.Logf("%s is %s, a %s in %s", n.Name, live.Spec.ProviderID, live.Labels[corev1.LabelInstanceTypeStable], live.Labels[corev1.LabelTopologyRegion])
		if !strings.HasPrefix(live.Spec.ProviderID, "azure://") || live.Labels[corev1.LabelInstanceTypeStable] == "" ||
			slices.ContainsFunc(live.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == manifests.UninitializedTaint }) {
			t.Errorf("%s has %+v", n.Name, live.Spec)
		}
	}
}

func cloudRightsSuffice(t *testing.T, _ *lab.Lab, master, worker node) {
	for _, n := range []node{master, worker} {
		for line := range strings.Lines(n.sh("cat /var/log/pods/*_cloud-*/*/*.log")) {
			if strings.Contains(line, "forbidden") {
				t.Errorf("%s: %.400s", n.Name, line)
			} else if strings.Contains(line, " F E") { // klog's errors, after the runtime's mark for a whole line
				t.Logf("%s: %.400s", n.Name, line)
			}
		}
	}
}

func podsOnTheStamp(t *testing.T, l *lab.Lab, _, worker node) {
	must(t, l.Check(t.Context()))
	if listed := worker.sh("cat /etc/kubernetes/interfaces.json"); !strings.Contains(listed, `"`+worker.Address.String()+`"`) {
		t.Errorf("interfaces.json is %s", listed)
	}
}

func secretsOnTheStamp(t *testing.T, l *lab.Lab, master, _ node) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "planted"}, StringData: map[string]string{"key": "plain-to-see"}}
	fixture.Must(fixture.Must(l.Client(t.Context())).CoreV1().Secrets("default").Create(t.Context(), secret, metav1.CreateOptions{}))
	stored := master.etcdctl("get --print-value-only /registry/secrets/default/planted")
	if !strings.HasPrefix(stored, "k8s:enc:kms:v2:") || strings.Contains(stored, "plain-to-see") {
		t.Errorf("etcd has %.80q", stored)
	}
	if versions, blobs := fixture.Must(l.KeyVersions(t.Context())), fixture.Must(l.Blobs(t.Context())); len(versions) != 1 || len(blobs) == 0 {
		t.Errorf("the master has made the key's versions %q, and in its container %d blobs", versions, len(blobs))
	}
}

func loginsOnTheStamp(t *testing.T, _ *lab.Lab, master, worker node) {
	for n, want := range map[node]string{master: `the "masters'" \ $(secret) &+%`, worker: "the workers' own secret"} {
		var got struct{ AADClientSecret, TenantID string }
		must(t, json.Unmarshal([]byte(n.sh("cat "+manifests.AzureConfigFile)), &got))
		if mode := n.sh("stat -c %a " + manifests.AzureConfigFile); got.AADClientSecret != want || got.TenantID != "adfs" || mode != "600" {
			t.Errorf("%s has %+v, with the mode %s", n.Name, got, mode)
		}
		if trusted := n.sh("cat " + outbound.StampFile); !strings.Contains(trusted, "BEGIN CERTIFICATE") || strings.Contains(trusted, "KEY") {
			t.Errorf("%s trusts\n%s", n.Name, trusted)
		}
	}
	if found := worker.sh("grep -rlF '$(secret)' /etc/kubernetes /etc/keelson /var/lib/keelson || true"); found != "" {
		t.Errorf("the masters' secret is on a worker, in %s", found)
	}
}

func quietOnTheStamp(t *testing.T, l *lab.Lab, master, worker node) {
	ofTheAgent := func() (count int) {
		for _, r := range fixture.Must(l.Requests(t.Context())) {
			if strings.HasSuffix(r.URL, "/metadata/endpoints") || strings.Contains(r.URL, "/networkSecurityGroups/") {
				count++
			}
		}
		return count
	}
	before := ofTheAgent()
	for _, n := range []node{master, worker} {
		for _, flags := range [][]string{{"--dry-run"}, nil} {
			result := n.provision(append(flags, "--config", host.ConfigFile)...)
			if t.Logf("%s %s: %.3f s", n.Name, flags, result.Seconds); result.Changed > 0 || result.Failure != nil || len(result.Warnings) > 0 {
				t.Errorf("%s changed %d, with %+v and %+v", n.Name, result.Changed, result.Failure, result.Warnings)
			}
		}
	}
	if after := ofTheAgent(); before == 0 || after != before {
		t.Errorf("the stamp had %d such requests, and now %d", before, after)
	}
}

func newSettingsOnTheStamp(t *testing.T, _ *lab.Lab, _, worker node) {
	manager := func() string { return worker.sh("pgrep -f '^cloud-node-manager ' || true") }
	running, settings, right := manager(), worker.sh("cat "+manifests.AzureConfigFile), config.Secret("")
	worker.changeKept(func(n *config.Node) {
		right, n.Azure.ServicePrincipal.Secret = n.Azure.ServicePrincipal.Secret, "wrong"
	})
	worker.wantFailure(120, failure.AzureCredentialsRejected.ID, "adfs")
	if manager() != running || worker.sh("cat "+manifests.AzureConfigFile) != settings {
		t.Error("a wrong secret has reached the node manager")
	}

	worker.changeKept(func(n *config.Node) { n.Azure.ServicePrincipal.Secret, n.Azure.Provider.Backoff.Enabled = right, true })
	worker.wantRestarts()
	eventually(t, func() error {
		if now := manager(); running == "" || now == "" || now == running {
			return errors.New("the node manager was " + running + ", and is " + now)
		}
		return nil
	})
}

func crashingCloudController(_ *testing.T, _ *lab.Lab, master, _ node) {
	master.changeKept(func(n *config.Node) { setFlag(&n.ControlPlane.CloudControllerFlags, "--bind-address", "192.0.2.1") })
	master.wantFailure(212, failure.CloudControllerFailed.ID, "cannot assign requested address")
}
