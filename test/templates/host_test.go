//go:build linux

package templates

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"keelson/agent/explain"
	"keelson/agent/failure"
	verdict "keelson/agent/report"
	"keelson/test/armexpand"
)

// A publisher serves the agents and hooks on loopback, directly or as a proxy.
type publisher struct {
	*httptest.Server
	sync.Mutex
	requests []string
	// fault answers in the publisher's place if it returns true.
	fault func(w http.ResponseWriter, request int) bool
}

// newPublisher serves until the test ends. start is httptest.NewServer or httptest.NewTLSServer.
func newPublisher(t *testing.T, start func(http.Handler) *httptest.Server) *publisher {
	p := new(publisher)
	p.Server = start(p)
	t.Cleanup(p.Close)
	return p
}

// authority returns the certificate of a publisher that has TLS.
func (p *publisher) authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})
}

func (p *publisher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Lock()
	defer p.Unlock()
	p.requests = append(p.requests, r.RequestURI)
	switch name := filepath.Base(r.URL.Path); {
	case p.fault != nil && p.fault(w, len(p.requests)):
	case strings.HasPrefix(name, "agent"):
		http.ServeFile(w, r, filepath.Join(scratch, name))
	default:
		_, _ = io.WriteString(w, systems[name].recorder)
	}
}

// A system is how one OS's extension is run here, with a scratch folder for its disk.
type system struct {
	role, agent string
	// recorder is a hook that keeps its argument, and fails if it is told to.
	recorder string
	start    func(t *testing.T, m machine, dir string) *exec.Cmd
}

var systems = map[string]system{
	"linux": {
		role: "workers", agent: "bin/agent",
		recorder: "echo hook >>\"$RECORD/order\"\nprintf %s \"$#:$1\" >>\"$RECORD/arguments\"\nexit \"${HOOK_EXIT:-0}\"\n",
		start: func(t *testing.T, m machine, dir string) *exec.Cmd {
			write(t, filepath.Join(dir, "script.sh"), m.script())
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "./script.sh")
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "KEELSON_BIN_DIR=" + filepath.Join(dir, "bin")}
			return cmd
		},
	},
	"windows": {
		role: "win", agent: "Keelson/agent.exe",
		recorder: "Add-Content $env:RECORD/order hook\n[IO.File]::AppendAllText($env:RECORD+'/arguments',''+$args.Count+':'+$args[0])\nexit [int]$env:HOOK_EXIT\n",
		start: func(t *testing.T, m machine, dir string) *exec.Cmd {
			handOver(t, m, dir)
			// Linux has no icacls and no store of roots, and runs only what is marked executable.
			const standIns = `function icacls{Set-Content $env:RECORD/acl ($args -join ' ')}` +
				`$null=New-PSDrive Cert FileSystem $env:RECORD;` +
				`function Import-Certificate($FilePath,$CertStoreLocation){$c=[Security.Cryptography.X509Certificates.X509Certificate2]::new($FilePath);` +
				`Set-Content (Join-Path $CertStoreLocation $c.Thumbprint) $c.ExportCertificatePem()}` +
				`function Move-Item([switch]$Force,$from,$to){chmod +x $from;Microsoft.PowerShell.Management\Move-Item -Force $from $to}`
			words, script := m.powerShell()
			variable := "KEELSON_SECRETS=" + strings.Join(words, ",")
			cmd := armexpand.PowerShell(t.Context(), t.TempDir(), "-NoProfile", "-NonInteractive", "-Command", standIns+script)
			cmd.Env = append(cmd.Env, variable, "SystemDrive="+dir, "ProgramFiles="+dir, "TMPDIR="+dir)
			return cmd
		},
	},
}

// handOver keeps a Windows extension's settings as Azure's guest agent does: in one more numbered file.
func handOver(t *testing.T, m machine, dir string) {
	t.Helper()
	folder := filepath.Join(dir, "Packages/Plugins/Microsoft.Compute.CustomScriptExtension/1.10.20/RuntimeSettings")
	earlier, _ := os.ReadDir(folder)
	settings := object{"runtimeSettings": []object{{"handlerSettings": object{"publicSettings": m.extension.at("settings").value}}}}
	write(t, filepath.Join(folder, fmt.Sprint(len(earlier), ".settings")), string(tree{settings}.json()))
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

// A host is a scratch folder in which an extension runs.
type host struct {
	system
	dir, record string
}

func (h host) run(t *testing.T, c *cluster, env ...string) run {
	t.Helper()
	cmd := h.start(t, c.first(h.role), h.dir)
	cmd.Dir, cmd.Env = h.dir, append(append(cmd.Env, "RECORD="+h.record), env...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	for _, pattern := range []string{"*/node.yaml", "pwned"} {
		if left, _ := filepath.Glob(filepath.Join(h.dir, pattern)); len(left) > 0 {
			t.Errorf("the extension left %v", left)
		}
	}
	return run{cmd.ProcessState.ExitCode(), string(output)}
}

func (h host) recorded(name string) string {
	text, _ := os.ReadFile(filepath.Join(h.record, name))
	return string(text)
}

func (h host) ends(t *testing.T, r run, exit int, order string, says ...string) {
	t.Helper()
	if got := strings.ReplaceAll(h.recorded("order"), "\n", ";"); r.exit != exit || got != order {
		t.Errorf("exit %d after %q, want %d after %q:\n%s", r.exit, got, exit, order, r.output)
	}
	holds(t, "the output", r.output, says...)
}

// endsWith checks that a script's output ends as a failed agent's does.
func endsWith(t *testing.T, r run, kind failure.Kind, evidence string) {
	t.Helper()
	tail := strings.TrimSpace(r.output[max(len(r.output)-4096, 0):])
	line := tail[strings.LastIndex(tail, "\n")+1:]
	var brief verdict.Brief
	if err := json.Unmarshal([]byte(line), &brief); err != nil || r.exit != kind.Exit || brief.ExitCode != r.exit || brief.Node == "" ||
		brief.Failure.ID != kind.ID || brief.Failure.Cause != kind.Cause || brief.Failure.Remedy != kind.Remedy || !strings.Contains(brief.Failure.Evidence, evidence) ||
		!strings.HasSuffix(tail, verdict.Failed(brief.ExitCode, brief.Failure)+line) {
		t.Fatalf("exit %d, %v; want %s with %q:\n%s", r.exit, err, kind.ID, evidence, tail)
	}
	if found, err := explain.Dig(tail); err != nil || len(found) != 1 || found[0].Failure.ID != kind.ID {
		t.Errorf("explain finds %+v, %v", found, err)
	}
}
