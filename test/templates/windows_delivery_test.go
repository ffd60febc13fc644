//go:build linux

package templates

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/agent/failure"
)

func TestAWindowsMachineIsChangedByItsExtensionAlone(t *testing.T) {
	p := newPublisher(t, httptest.NewTLSServer)
	trusting := with(kc+"httpProxyConfig.trustedCa", p.authority())
	// While the script holds its lock, no reboot comes between the agent and the last hook.
	locked := object{"postProvision": []object{{"name": "last", "script": `try{$null=[IO.File]::Open($env:ProgramFiles+'/Keelson/extension.lock','Open','Read','None')}` +
		`catch [IO.IOException]{Add-Content $env:RECORD/order ('locked, lent '+@(Get-ChildItem $env:SSL_CERT_DIR).Count)}`}}}
	first := model("first", windowsPool, trusting)
	next := model("next", windowsPool, trusting, with(second+"customNodeLabels.changed", "yes", second+"hooks", locked))
	first.agentURL, next.agentURL = p.URL, p.URL
	deploy(t, first, next)

	h := host{systems["windows"], t.TempDir(), t.TempDir()}
	store := filepath.Join(h.record, "LocalMachine", "Root")
	if err := os.MkdirAll(store, 0o700); err != nil {
		t.Fatal(err)
	}
	const provision, old = "agent provision --config;", "the agent that hosts the services"
	write(t, filepath.Join(h.dir, h.agent), old)
	h.ends(t, h.run(t, first, "SSL_CERT_DIR="+store), 0, provision)
	aside, _ := filepath.Glob(filepath.Join(h.dir, "Keelson", ".agent.exe.*.old"))
	if len(aside) != 1 {
		t.Errorf("the running agent was not renamed: %v", aside)
	}

	h.ends(t, h.run(t, next, "SSL_CERT_DIR="+store), 0, provision+provision+"locked, lent 0;")
	n, err := config.Parse([]byte(h.recorded("node.yaml")))
	if err != nil || n.Kubelet.Labels["changed"] != "yes" || n.BootstrapToken != next.config(t, "win").BootstrapToken {
		t.Errorf("the agent was given %s (%v)", h.recorded("node.yaml"), err)
	}

	// The command must not put its secrets into another config.
	start := h.start
	h.start = func(t *testing.T, m machine, dir string) *exec.Cmd {
		cmd := start(t, m, dir)
		own, _ := filepath.Glob(filepath.Join(dir, "Packages/Plugins/*/*/RuntimeSettings/[12].settings"))
		for _, name := range own {
			write(t, name, "{")
		}
		return cmd
	}
	r := h.run(t, next)
	if endsWith(t, r, failure.ExtensionFailed, "no RuntimeSettings file"); strings.Contains(r.output, n.BootstrapToken.Reveal()) {
		t.Errorf("the token is in:\n%s", r.output)
	}
}
