//go:build linux

package templates

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keelson/agent/config"
)

func TestTheExtensionFetchesVerifiesAndRunsTheAgent(t *testing.T) {
	p := newPublisher(t, httptest.NewServer)
	hooks := func(name string) object {
		digest := sha256.Sum256([]byte(systems[name].recorder))
		return object{
			"preProvision":  []object{{"name": "first", "script": systems[name].recorder, "parameters": awkward}},
			"postProvision": []object{{"name": "last", "url": p.URL + "/" + name + "?sig=hook", "sha256": hex.EncodeToString(digest[:])}},
		}
	}
	plain := model("plain", windowsPool, servicePrincipal, with("properties.workerServicePrincipalProfile", object{"clientId": someGUID, "secret": awkward}))
	hooked := model("hooked", windowsPool, with(pool+"hooks", hooks("linux"), second+"hooks", hooks("windows")))
	proxied := model("proxied", windowsPool, with(kc+"httpProxyConfig.httpProxy", p.URL))
	direct := model("direct", windowsPool, with(kc+"httpProxyConfig", object{"httpProxy": p.URL, "noProxy": []string{"localhost", "127.0.0.1"}}))
	// Nothing for this machine is sent to a proxy, so only the proxy can know this name.
	far := strings.Replace(p.URL, "127.0.0.1", "far.invalid", 1)
	plain.agentURL, hooked.agentURL, proxied.agentURL, direct.agentURL = p.URL+"/v1/?sig=a&b=$(c)", p.URL, far, p.URL+"/near"
	deploy(t, plain, hooked, proxied, direct)

	const provision = "agent provision --config;"
	for name, s := range systems {
		check := func(what string, test func(t *testing.T, h host)) {
			t.Run(name+"/"+what, func(t *testing.T) {
				p.requests, p.fault = nil, nil
				test(t, host{s, t.TempDir(), t.TempDir()})
			})
		}
		file := filepath.Base(s.agent)

		check("passes on the config and the exit code", func(t *testing.T, h host) {
			h.ends(t, h.run(t, plain), 0, provision)
			want, _ := plain.first(h.role).config()
			got, err := config.Parse([]byte(h.recorded("node.yaml")))
			if err != nil || string(got.Marshal()) != string(want.Marshal()) || got.Azure.ServicePrincipal.Secret.Reveal() != awkward {
				t.Errorf("the agent was given %s (%v)", h.recorded("node.yaml"), err)
			}
			if h.recorded("mode") != "-rw-------\n" && !strings.Contains(h.recorded("acl"), "/inheritance:r /grant *S-1-5-18:(OI)(CI)F *S-1-5-32-544:(OI)(CI)F") {
				t.Errorf("the config was open to others: %s%s", h.recorded("mode"), h.recorded("acl"))
			}
			h.ends(t, h.run(t, plain, "AGENT_EXIT=51"), 51, provision+provision)
			same(t, "downloads in two runs", p.requests, []string{"/v1/" + file + "?sig=a&b=$(c)"})
		})
		check("refuses a wrong digest", func(t *testing.T, h host) {
			write(t, filepath.Join(h.dir, s.agent), "the agent of an earlier run")
			p.fault = func(w http.ResponseWriter, _ int) bool { _, _ = io.WriteString(w, standInAgent); return true }
			h.ends(t, h.run(t, plain), 31, "", "digest-mismatch (exit 31) in step extension", "evidence  the agent from "+p.URL+"/v1/"+file+" has SHA-256 ")
			kept, _ := os.ReadFile(filepath.Join(h.dir, s.agent))
			same(t, "the installed agent", string(kept), "the agent of an earlier run")
		})
		check("does not wait for a file that is missing", func(t *testing.T, h host) {
			p.fault = func(w http.ResponseWriter, _ int) bool { w.WriteHeader(http.StatusNotFound); return true }
			r := h.run(t, plain)
			h.ends(t, r, 31, "", "download-failed (exit 31) in step extension", "evidence  the agent could not be fetched from "+p.URL, "404")
			if len(p.requests) != 1 || strings.Contains(r.output, "sig=") {
				t.Errorf("%d requests, and the output:\n%s\nwant one, and no token shown", len(p.requests), r.output)
			}
		})
		check("tries again while the server is busy", func(t *testing.T, h host) {
			p.fault = func(w http.ResponseWriter, request int) bool {
				if request <= 2 {
					w.WriteHeader([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable}[request-1])
				}
				return request <= 2
			}
			h.ends(t, h.run(t, plain), 0, provision)
		})
		check("runs hooks around the agent", func(t *testing.T, h host) {
			h.ends(t, h.run(t, hooked), 0, "hook;"+provision+"hook;")
			same(t, "the hooks' arguments", h.recorded("arguments"), "1:"+awkward+"0:")
		})
		check("names a hook that fails", func(t *testing.T, h host) {
			h.ends(t, h.run(t, hooked, "HOOK_EXIT=7"), 110, "hook;", "hook-failed (exit 110) in step hook", `evidence  the preProvision hook "first" ended with status 7`)
		})
		check("runs no hook after a failed agent", func(t *testing.T, h host) {
			h.ends(t, h.run(t, hooked, "AGENT_EXIT=30"), 30, "hook;"+provision)
		})
		check("refuses a hook with a wrong digest", func(t *testing.T, h host) {
			p.fault = func(_ http.ResponseWriter, request int) bool { return request == 2 }
			h.ends(t, h.run(t, hooked), 31, "hook;"+provision, "digest-mismatch (exit 31) in step hook", `evidence  the postProvision hook "last"`)
		})
		check("uses the proxy", func(t *testing.T, h host) {
			h.ends(t, h.run(t, proxied), 0, provision)
			same(t, "requests", p.requests, []string{far + "/" + file})
		})
		check("goes past the proxy where told to", func(t *testing.T, h host) {
			h.ends(t, h.run(t, direct), 0, provision)
			same(t, "requests", p.requests, []string{"/near/" + file})
		})
	}
}

func TestLinuxKeepsAURLOutOfTheProcessList(t *testing.T) {
	p := newPublisher(t, httptest.NewServer)
	const query = `?sig=a"b\n%2B`
	c := model("token")
	c.agentURL = p.URL + query
	deploy(t, c)
	curl, err := exec.LookPath("curl")
	if err != nil {
		t.Fatal(err)
	}
	h, tools := host{systems["linux"], t.TempDir(), t.TempDir()}, t.TempDir()
	write(t, filepath.Join(tools, "curl"), "#!/bin/sh\necho \"$@\" >\"$RECORD/curl\"\nexec "+curl+" \"$@\"\n")
	h.ends(t, h.run(t, c, "PATH="+tools+":"+os.Getenv("PATH")), 0, "agent provision --config;")
	same(t, "requests", p.requests, []string{"/agent" + query})
	if arguments := h.recorded("curl"); arguments == "" || strings.Contains(arguments, "sig=") {
		t.Errorf("curl's arguments were %q", arguments)
	}
}

func TestLinuxTrustsTheModelsAuthorityForTheDownload(t *testing.T) {
	p := newPublisher(t, httptest.NewTLSServer)
	c := model("hub", stackHub, with("properties.customCloudProfile.customCloudRootCertificates", p.authority()))
	c.agentURL = p.URL
	deploy(t, c)
	h := host{systems["linux"], t.TempDir(), t.TempDir()}
	h.ends(t, h.run(t, c), 0, "agent provision --config;")
}
