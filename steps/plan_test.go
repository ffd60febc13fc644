package steps_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kubeletv1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/resource"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
)

func dualStack(n *config.Node) *config.Node {
	n.Network.PodCIDRs = append(n.Network.PodCIDRs, netip.MustParsePrefix("fc00::/48"))
	n.Network.ServiceCIDRs = append(n.Network.ServiceCIDRs, netip.MustParsePrefix("fd00::/108"))
	n.Mirrors.Registries = map[string][]string{"registry.k8s.io": {"https://z.example.test", "https://a.example.test"}}
	n.Azure = &config.Azure{ResourceGroup: "my (first) group"}
	return n
}

func TestPlans(t *testing.T) {
	for name, n := range map[string]*config.Node{"master": fixture.Master(), "worker": dualStack(fixture.Worker())} {
		var text strings.Builder
		var objects []byte
		for _, step := range fixture.Must(steps.Plan(n, host.ExampleFacts(n), steps.Request{})).Steps {
			fmt.Fprintln(&text, step.ID, step.Needs)
			for _, r := range step.Resources {
				fmt.Fprintln(&text, "   ", r.Spec().Name)
				if o, ok := r.(resource.Object); ok {
					objects = append(append(objects, "---\n"...), manifests.YAML(o.Object)[len(manifests.Header):]...)
				}
			}
		}
		_, files, err := steps.Preview(n)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if !strings.HasPrefix(file, manifests.CertFolder) { // new in each run of the tests
				fmt.Fprintf(&text, "\n==> %s\n%s", file, files[file])
			}
		}
		authority := base64.StdEncoding.EncodeToString([]byte(n.Cluster.CACertificate)) // new in each run too
		fixture.Golden(t, "testdata/"+name+".txt", text.String()+"\n==> API objects\n"+strings.ReplaceAll(string(objects), authority, "AUTHORITY"))
	}
}

func TestProblemsThatOnlyPlanningFinds(t *testing.T) {
	api := func(flags config.Flags) func(*config.Node) {
		return func(n *config.Node) { n.ControlPlane.APIServerFlags = flags }
	}
	const field = "controlPlane.apiServerFlags."
	for want, spoil := range map[string]func(*config.Node){
		// An upgrade kept flags for certificates that no script wrote any more, and ended in exit 30.
		field + "--kubelet-certificate-authority: kube-apiserver --kubelet-certificate-authority names /etc/kubernetes/certs/gone.crt, which nothing produces": api(
			config.Flags{"--kubelet-certificate-authority": "/etc/kubernetes/certs/gone.crt"}),
		field + "--audit-policy-file: kube-apiserver --audit-policy-file names policy.yaml, which is not an absolute path": api(config.Flags{"--audit-policy-file": "policy.yaml"}),
		field + "--authorization_mode: cannot be set": api(config.Flags{"--authorization_mode": "AlwaysAllow"}),
		"files[0].content: path in /etc/admission.yaml names /etc/limits.yaml, which nothing produces": func(n *config.Node) {
			n.ControlPlane.APIServerFlags = config.Flags{"--admission-control-config-file": "/etc/admission.yaml"}
			n.Files = []config.File{{Path: "/etc/admission.yaml", Content: "plugins: [{name: EventRateLimit, path: /etc/limits.yaml}]"}}
		},
		"files[0].path: /etc/kubernetes/certs/ca.key is taken": func(n *config.Node) { n.Files = []config.File{{Path: "/etc/kubernetes/certs/ca.key"}} },
		"files[0].path: /etc/kubernetes is taken":              func(n *config.Node) { n.Files = []config.File{{Path: "/etc/kubernetes"}} },
		"artifacts.kubectl: has the same SHA-256 as kubelet":   func(n *config.Node) { n.Artifacts, n.Digests = pinnedAlike() },
		"controlPlane.caKey: is not the key of":                func(n *config.Node) { n.ControlPlane.CAKey = n.ControlPlane.EtcdCA.Key },
		"controlPlane.etcdCA.certificate: must not be the cluster's": func(n *config.Node) {
			n.ControlPlane.EtcdCA = config.Authority{Certificate: n.Cluster.CACertificate, Key: n.ControlPlane.CAKey}
		},
	} {
		n := fixture.Master()
		spoil(n)
		_, err := steps.Plan(n, host.ExampleFacts(n), steps.Request{})
		if err == nil || failure.Of(err).Kind != failure.ConfigInvalid || !strings.HasPrefix(failure.Of(err).Evidence(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v\nwant only %s", err, want)
		}
	}
}

func TestCheckSurvivesAnyMissingSection(t *testing.T) {
	for _, n := range []*config.Node{{}, {Role: config.Master}, {ControlPlane: &config.ControlPlane{Pools: make([]config.Pool, 2)}}} {
		if problems, _ := steps.Check(n); len(problems) < 5 {
			t.Errorf("got only %v", problems)
		}
	}
}

func TestWhatTheAgentCannotProvisionIsRefusedByName(t *testing.T) {
	n := fixture.Worker()
	n.Requires = []string{"teleportation"}
	if _, err := steps.Plan(n, host.ExampleFacts(n), steps.Request{}); err == nil || failure.Of(err).Kind != failure.Unsupported || !strings.Contains(err.Error(), "teleportation") {
		t.Errorf("got %v", err)
	}
}

func TestAPodMountsWhatItsFlagsAndFilesNameAndNoMore(t *testing.T) {
	n := fixture.Master()
	n.HostPaths = []string{"/etc/ssl"}
	n.Files = []config.File{{Path: "/etc/hook.yaml", Content: "clusters: [{cluster: {certificate-authority: /etc/ssl/hook.pem}}]"}}
	n.ControlPlane.APIServerFlags = config.Flags{
		"--audit-webhook-config-file": "/etc/hook.yaml", "--audit-log-path": "/var/log/audit/api.log",
		"--etcd-prefix": "/mine", "--enable-admission-plugins": "AlwaysPullImages", "--api-audiences": "$(HOME)",
	}
	_, files, err := steps.Preview(n)
	var pod corev1.Pod
	if err != nil || yaml.UnmarshalStrict([]byte(files["/etc/kubernetes/manifests/kube-apiserver.yaml"]), &pod) != nil {
		t.Fatal(err)
	}
	access := map[string]string{}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		access[mount.MountPath] = map[bool]string{true: "read", false: "write"}[mount.ReadOnly]
	}
	for path, want := range map[string]string{"/etc/hook.yaml": "read", "/etc/ssl/hook.pem": "read", "/var/log/audit": "write", "/mine": "", manifests.ClusterCAKeyFile: ""} {
		if access[path] != want {
			t.Errorf("%s: got %q, want %q", path, access[path], want)
		}
	}
	for _, want := range []string{"--enable-admission-plugins=AlwaysPullImages,NodeRestriction", "--api-audiences=$$(HOME)"} {
		if !slices.Contains(pod.Spec.Containers[0].Command, want) {
			t.Errorf("the command lacks %s", want)
		}
	}
}

func TestTheKubeletsConfigIsUpstreams(t *testing.T) {
	_, files, _ := steps.Preview(fixture.Worker())
	var c kubeletv1.KubeletConfiguration
	if err := yaml.UnmarshalStrict([]byte(files[manifests.KubeletConfigFile]), &c); err != nil || *c.Authentication.Anonymous.Enabled || !c.RotateCertificates {
		t.Errorf("%v: %+v", err, c)
	}
}
