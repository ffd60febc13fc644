//go:build linux

package templates

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keelson/agent/failure"
)

func TestTheExtensionsOwnFailuresEndWithAVerdict(t *testing.T) {
	p := newPublisher(t, httptest.NewServer)
	hook := func(script string) object {
		return object{"preProvision": []object{{"name": "loud", "script": script}}}
	}
	c := model("verdicts", windowsPool, with(
		pool+"hooks", hook(`[ -n "${LOUD:-}" ] || exit 0; seq 9000 >&2; printf '"no" \\ \033[1m%02000d' 0 >&2; exit 3`),
		second+"hooks", hook(`if($env:LOUD){throw ('"no" \ '+[char]27+'0'*9000)}`)))
	c.agentURL = strings.Replace(p.URL, "://", "://user:planted@", 1)
	deploy(t, c)

	for name, s := range systems {
		t.Run(name, func(t *testing.T) {
			h := host{s, t.TempDir(), t.TempDir()}
			p.fault = func(w http.ResponseWriter, _ int) bool { w.WriteHeader(http.StatusForbidden); return true }
			r := h.run(t, c)
			if endsWith(t, r, failure.DownloadFailed, "403"); strings.Contains(r.output, "planted") {
				t.Errorf("the URL's password is in:\n%s", r.output)
			}
			p.fault = nil
			endsWith(t, h.run(t, c, "LOUD=1"), failure.HookFailed, `"no" \ `)

			h = host{s, t.TempDir(), t.TempDir()}
			write(t, filepath.Join(h.dir, filepath.Dir(s.agent)), "a file where the agent's folder should be")
			endsWith(t, h.run(t, c), failure.ExtensionFailed, map[string]string{"linux": "install: ", "windows": "Keelson"}[name])
		})
	}

	// Stand-ins on the PATH bring about what a test cannot: install puts another program in the agent's place.
	for _, fault := range []struct {
		kind               failure.Kind
		evidence, tool, is string
	}{
		{failure.Killed, "signal 9", "install", `printf '#!/bin/sh\nkill -9 $$' >"$5"; chmod +x "$5"`},
		{failure.Bug, "fatal error: out of memory", "install", `printf '#!/bin/sh\necho "fatal error: out of memory\n\ngoroutine 1" >&2; exit 2' >"$5"; chmod +x "$5"`},
		{failure.Interrupted, "signal", "install", `printf '#!/bin/sh\nkill $PPID' >"$5"; chmod +x "$5"`},
		{failure.ExtensionFailed, "Permission denied", "install", `: >"$5"`},
		{failure.DiskFull, "No space left", "install", `cp "$4" /dev/full`},
		{failure.ExtensionFailed, "status 9", "chmod", "exit 9"},
	} {
		h, tools := host{systems["linux"], t.TempDir(), t.TempDir()}, t.TempDir()
		write(t, filepath.Join(h.dir, "bin", "keep"), "")
		write(t, filepath.Join(tools, fault.tool), "#!/bin/sh\n"+fault.is)
		endsWith(t, h.run(t, c, "PATH="+tools+":"+os.Getenv("PATH")), fault.kind, fault.evidence)
	}
}
