package steps_test

import (
	"os"
	"strings"
	"testing"

	"go.uber.org/zap"

	"keelson/agent/config"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
)

const localKey = "MDEyMzQ1Njc4OWFiY2RlZg=="

func TestKeyVaultWithoutAVaultIsRehearsedButNeverRun(t *testing.T) {
	n := fixture.Master()
	n.Azure = &config.Azure{ManagedIdentity: &config.ManagedIdentity{}, KMS: &config.KeyVaultKey{Key: "k8s"}}
	facts, h := host.ExampleFacts(n), &host.Host{Root: t.TempDir(), Log: zap.NewNop()}
	rehearsal := fixture.Must(steps.Plan(n, facts, steps.Request{}))
	if err := rehearsal.Guard(h); err != nil {
		t.Fatal(err)
	}
	for _, wantChanges := range []bool{true, false} {
		if result := (plan.Runner{Host: h, Watcher: silent{}, FilesOnly: true}).Run(t.Context(), rehearsal); result.Failure != nil || (result.Changed > 0) != wantChanges {
			t.Fatalf("changed %d, %+v", result.Changed, result.Failure)
		}
	}
	if text := string(fixture.Must(h.ReadFile(manifests.EncryptionFile))); !strings.Contains(text, "- providers:\n  - kms:\n      apiVersion: v2") {
		t.Errorf("Key Vault does not come first:\n%s", text)
	} else if mode := fixture.Must(os.Stat(h.Path(manifests.EncryptionFile))).Mode(); mode.Perm() != 0o600 {
		t.Errorf("its mode is %s", mode)
	}

	facts.InCloud = false
	if err := fixture.Must(steps.Plan(n, facts, steps.Request{})).Guard(h); err == nil || failure.Of(err).Kind != failure.KeyVaultNotDeployed {
		t.Errorf("a real run gave %v", err)
	}
}

func TestTheAPIServersSettingsAreChecked(t *testing.T) {
	const at = "controlPlane.apiServerFlags."
	policy := func(text config.Secret) []config.Addon {
		return []config.Addon{{Name: config.AuditPolicyAddon, Manifest: text}}
	}
	const header, issuer = "apiVersion: audit.k8s.io/v1\nkind: Policy\n", "https://id.example.com"
	for want, cp := range map[string]config.ControlPlane{
		"controlPlane.encryptionKey: must be 16, 24 or 32 bytes": {EncryptionKey: "c2hvcnQ="},
		"controlPlane.retiredEncryptionKeys[1]: must be 16":      {RetiredEncryptionKeys: []config.Secret{localKey, "?"}},
		"controlPlane.retireKMS: needs azure.kms":                {RetireKMS: true},
		at + "--encryption_provider_config: cannot be set":       {EncryptionKey: localKey, APIServerFlags: config.Flags{"--encryption_provider_config": "/etc/own"}},
		at + "--etcd-servers-overrides: cannot move Secrets":     {EncryptionKey: localKey, APIServerFlags: config.Flags{"--etcd-servers-overrides": "/secrets#https://db"}},
		"controlPlane.entra.serverAppID: must be a GUID":         {Entra: &config.Entra{ServerAppID: "app"}},
		"controlPlane.entra.tenantID: is required":               {Entra: &config.Entra{}},
		at + "--oidc-client-id: is required":                     {APIServerFlags: config.Flags{"--oidc-issuer-url": issuer}},
		at + "--oidc-issuer-url: must be an https":               {APIServerFlags: config.Flags{"--oidc-issuer-url": "http://id.example.com", "--oidc-client-id": "a"}},
		at + "--oidc-ca-file: must name a file that the config":  {APIServerFlags: config.Flags{"--oidc-issuer-url": issuer, "--oidc-ca-file": "/etc/ca"}},
		at + "--oidc-required-claim: must be CLAIM=VALUE":        {APIServerFlags: config.Flags{"--oidc-issuer-url": issuer, "--oidc-required-claim": "a"}},
		at + "--oidc-issuer-url: must be the issuer":             {APIServerFlags: config.Flags{"--oidc-issuer-url": issuer + "/.well-known/openid-configuration"}},
		at + "--oidc-user-claim: is not a flag":                  {APIServerFlags: config.Flags{"--oidc-user-claim": "a"}},
		"addons[0].manifest: is not an audit policy: it needs":   {Addons: policy("apiVersion: audit.k8s.io/v1beta1\nkind: Policy")},
		"is not an audit policy: it has no rules":                {Addons: policy(header)},
		"is not an audit policy: rules[0].level":                 {Addons: policy(header + "rules: [{level: All}]")},
		`unknown field "verb"`:                                   {Addons: policy(header + "rules: [{level: None, verb: [get]}]")},
	} {
		n := fixture.Master()
		c := n.ControlPlane
		c.EncryptionKey, c.RetiredEncryptionKeys, c.RetireKMS = cp.EncryptionKey, cp.RetiredEncryptionKeys, cp.RetireKMS
		c.Entra, c.APIServerFlags, c.Addons = cp.Entra, cp.APIServerFlags, cp.Addons
		if problems, _ := steps.Check(n); len(problems) == 0 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %v, want %s", problems, want)
		}
	}
}

func TestTheAPIVersionsToServeAreNotTakenForFiles(t *testing.T) {
	const served = "api/beta=true,resource.k8s.io/v1beta2=false"
	n := fixture.Master()
	n.ControlPlane.APIServerFlags = config.Flags{"--runtime-config": served}
	if flags, _, err := steps.Preview(n); err != nil || flags[manifests.APIServer]["--runtime-config"] != served {
		t.Errorf("the flag is %q, with the problems %v", flags[manifests.APIServer]["--runtime-config"], err)
	}
}

func TestTheAPIServerMakesItsOwnDebugSocket(t *testing.T) {
	n := fixture.Master()
	n.ControlPlane.APIServerFlags = config.Flags{"--debug-socket-path": "/run/profiles/api.sock"}
	if problems, _ := steps.Check(n); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestNetworkPolicyNeedsTwoNodePorts(t *testing.T) {
	for ports, refused := range map[string]bool{"30000": true, "30000+0": true, "30000-30000": true, "30000+1": false} {
		for _, policy := range []bool{false, true} {
			n := fixture.Master()
			n.Network.Policy, n.ControlPlane.APIServerFlags = policy, config.Flags{"--service-node-port-range": ports}
			problems, _ := steps.Check(n)
			if got := strings.Contains(problems.Error(), "at least two ports"); got != (refused && policy) {
				t.Errorf("%s, with policy %t: %v", ports, policy, problems)
			}
		}
	}
}

func TestTheUsersAuditAndAdmissionSettingsWin(t *testing.T) {
	const own = "/etc/kubernetes/audit-policy.yaml"
	for name, c := range map[string]struct {
		flags                  config.Flags
		addon                  config.Addon
		policy, log, admission string
	}{
		"the defaults":    {nil, config.Addon{}, manifests.AuditPolicyFile, manifests.AuditLog, manifests.AdmissionFile},
		"switched off":    {nil, config.Addon{Disabled: true}, "", "", manifests.AdmissionFile},
		"the addon's own": {nil, config.Addon{Manifest: "\ufeffapiVersion: audit.k8s.io/v1\r\nkind: Policy\r\nrules: [{level: None}]"}, manifests.AuditPolicyFile, manifests.AuditLog, manifests.AdmissionFile},
		"own files":       {config.Flags{"--audit_policy_file": own, "--admission-control-config-file": own}, config.Addon{Disabled: true}, own, manifests.AuditLog, own},
		"a webhook alone": {config.Flags{"--audit-policy-file": own, "--audit-webhook-config-file": own}, config.Addon{}, own, "", manifests.AdmissionFile},
	} {
		n := fixture.Master()
		c.addon.Name, n.Files = config.AuditPolicyAddon, []config.File{{Path: own}}
		n.ControlPlane.APIServerFlags, n.ControlPlane.Addons = c.flags, []config.Addon{c.addon}
		all, files, err := steps.Preview(n)
		flags := all[manifests.APIServer]
		if err != nil || flags["--audit-policy-file"] != c.policy || flags["--audit-log-path"] != c.log || flags["--admission-control-config-file"] != c.admission {
			t.Errorf("%s: %v, %v", name, err, flags)
		}
		if _, shown := files[manifests.AuditPolicyFile]; shown != (name == "the defaults") {
			t.Errorf("%s: Keelson's policy is there: %v", name, shown)
		}
	}
}

func TestEntrasIssuerFollowsTheCloud(t *testing.T) {
	for cloud, want := range map[string]string{
		config.PublicCloud: "https://sts.windows.net/tenant/", config.USGovernmentCloud: "https://sts.windows.net/tenant/", config.ChinaCloud: "https://sts.chinacloudapi.cn/tenant/",
	} {
		n := fixture.Master()
		n.Azure, n.ControlPlane.Entra = &config.Azure{Cloud: cloud, TenantID: "tenant"}, &config.Entra{ServerAppID: "app"}
		n.ControlPlane.APIServerFlags = config.Flags{"--oidc-username-claim": "upn"}
		text, problems := manifests.Node{Node: n}.Authentication()
		if got := string(text); problems != nil || strings.Count(got, "url: ") != 1 || !strings.Contains(got, "claim: upn\n      prefix: "+want+"#") {
			t.Errorf("%s: %v\n%s", cloud, problems, text)
		}
	}
}
