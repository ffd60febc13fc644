//go:build linux

package lab_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"keelson/agent/config"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
	"keelson/test/lab/web"
)

// awkwardSecret means something to sh, YAML, JSON, ARM's expressions and format().
const awkwardSecret = "[concat('a')] \"q\" 'q' $(id) `id` $HOME \\n \\ %s {0} {{ }} #: - & | ; <é日本🔑>\t\r\nEND_OF_CONFIG\n "

// secrets are those of each role's service principal.
var secrets = map[string]string{layout.Master: awkwardSecret, "workers": " " + awkwardSecret + "\n\n"}

// withServicePrincipals writes the minimal example with those service principals.
func withServicePrincipals(t *testing.T) string {
	checkout, err := lab.Checkout()
	must(t, err)
	example, err := os.ReadFile(filepath.Join(checkout, "examples", "minimal.json"))
	must(t, err)
	principal := func(role string) []byte {
		text, err := json.Marshal(map[string]string{"clientId": uuid.NewString(), "secret": secrets[role]})
		must(t, err)
		return text
	}
	profiles := fmt.Sprintf(`"servicePrincipalProfile": %s, "workerServicePrincipalProfile": %s,`, principal(layout.Master), principal("workers"))
	model := filepath.Join(t.TempDir(), "model.json")
	text := strings.Replace(string(example), `"masterProfile"`, profiles+`"masterProfile"`, 1)
	must(t, os.WriteFile(model, []byte(text), 0o600))
	return model
}

func TestAClusterDeployedFromItsTemplate(t *testing.T) {
	labtest.NeedRoot(t)
	const agents, kubernetes = "https://files.example/keelson", "orchestratorProfile.kubernetesConfig."
	dir := labtest.Generate(t, withServicePrincipals(t),
		"--agent-url", agents+"?sig=a%2Fb&sp=r", "--agent-dir", filepath.Dir(labtest.Program(t, "agent")),
		"--set", kubernetes+"useManagedIdentity=false", "--set", kubernetes+"authorizedIPRanges[0]=203.0.113.0/24")
	l, ctx := labtest.Start(t), t.Context()
	deploy(t, l, dir)
	worker, err := l.Host(ctx, "workers")
	must(t, err)

	t.Run("refuses an agent that was tampered with", func(t *testing.T) {
		must(t, l.SetFault(ctx, agents+"/agent", web.Corrupt))
		if err := l.Provision(ctx, worker); err == nil || !strings.Contains(err.Error(), "exit status 31") {
			t.Errorf("error = %v, want exit 31", err)
		}
		expect(t, worker, "ls /usr/local/bin", "")
		must(t, l.SetFault(ctx, agents+"/agent", web.Healthy))
	})

	must(t, l.Provision(ctx))
	must(t, l.Check(ctx))
	hosts, err := l.Hosts(ctx)
	must(t, err)

	t.Run("has the secret intact on every node", func(t *testing.T) {
		for _, h := range hosts {
			text, err := h.ReadFile(ctx, "/etc/keelson/node.yaml")
			must(t, err)
			node, err := config.Parse(text)
			must(t, err)
			if principal := node.Azure.ServicePrincipal; principal == nil {
				t.Errorf("%s has no service principal", h.Name)
			} else if got := principal.Secret.Reveal(); got != secrets[h.Role] {
				t.Errorf("%s has the secret %q, want %q", h.Name, got, secrets[h.Role])
			}
		}
	})

	t.Run("fetched the agent by each node's outbound rule", func(t *testing.T) {
		requests, err := l.Requests(ctx)
		must(t, err)
		for _, h := range hosts {
			want := web.Request{Client: h.Outbound, Method: "GET", URL: agents + "/agent", Status: 200}
			if !layout.PublicAddresses.Contains(h.Outbound) || !slices.Contains(requests, want) {
				t.Errorf("%s: no %+v from an address of the template's, in %+v", h.Name, want, requests)
			}
		}
	})

	t.Run("admits its own nodes at its public name, and no stranger", func(t *testing.T) {
		const readyz = "--insecure https://minimal.westus2.cloudapp.azure.com/readyz"
		// The load balancer may not have probed since the API server became ready.
		expect(t, worker, fetch("--retry 10 "+readyz), "ok")
		expectOutside(t, l, fetch(readyz), dropped)
	})
}
