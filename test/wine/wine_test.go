//go:build linux

package wine_test

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"keelson/agent/config"
	"keelson/agent/plan"
	"keelson/agent/runs"
	"keelson/agent/windows"
	"keelson/certs"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
	"keelson/test/lab/labtest"
	"keelson/test/wine"
)

// A node is a machine on its way through a node's life.
type node struct {
	*wine.Machine
	t      *testing.T
	config *config.Node
}

func (n node) provision(change func(*config.Node), args ...string) plan.Result {
	n.t.Helper()
	changed := fixture.Must(config.Parse(n.config.Marshal()))
	if change != nil {
		change(changed)
	}
	file := n.Write("/standin/node.yaml", changed.Marshal())
	return n.Result(append([]string{"provision", "--config", file, "--node-ip", address, "--timeout=4m"}, args...)...)
}

// is checks a result's exit code, and that what it says has each of some texts.
func (n node) is(what string, result plan.Result, exit int, texts ...string) {
	n.t.Helper()
	var said strings.Builder
	for _, f := range []*plan.Failure{result.Failure, result.Postponed} {
		if f != nil {
			fmt.Fprintln(&said, *f)
		}
	}
	fmt.Fprintln(&said, result.Warnings, changes(result))
	n.t.Logf("%s: exit %d, %d changed, %.2f s", what, result.ExitCode, result.Changed, result.Seconds)
	if result.ExitCode != exit {
		n.t.Errorf("%s: exit %d, want %d\n%s", what, result.ExitCode, exit, &said)
	}
	n.has(what, said.String(), texts...)
}

func (n node) has(what, said string, texts ...string) {
	n.t.Helper()
	for _, text := range texts {
		if !strings.Contains(said, text) {
			n.t.Errorf("%s lacks %q:\n%s", what, text, plan.Clip(said, 4000))
		}
	}
}

func changes(result plan.Result) (lines []string) {
	for _, step := range result.Steps {
		for _, r := range step.Resources {
			if r.Status == plan.Changed {
				lines = append(lines, r.Name+": "+r.Summary+"\n")
			}
		}
	}
	return lines
}

// look runs status or diagnose. They give a server three seconds, which a busy machine may not keep.
func (n node) look(exit int, args ...string) (result plan.Result) {
	n.t.Helper()
	n.Until(func() (bool, any) {
		result = n.Result(args...)
		return result.ExitCode == exit, result.Failure
	})
	return result
}

func (n node) services() string {
	return strings.Join([]string{n.Service("containerd"), n.Service("kubelet"), n.Service("kube-proxy")}, ", ")
}

func (n node) servicesAre(pattern string) {
	n.t.Helper()
	if got := n.services(); !regexp.MustCompile(pattern).MatchString(got) {
		n.t.Errorf("containerd, the kubelet and kube-proxy are %q, want %s", got, pattern)
	}
}

const allRunning = `^running \d+, running \d+, running \d+$`

func TestANodesLife(t *testing.T) {
	m, worker := newMachine(t)
	serveAPI(t, m)
	worker.TrustedCAs, worker.Windows.SecureTLS = fixture.Authority(certs.EtcdCA).Certificate, true
	n := node{m, t, worker}
	for _, stage := range []func(){n.isNew, n.fails, n.reboots, n.rests, n.isLookedAt, n.changes, n.crashes, n.losesItsNetwork, n.isReset} {
		if stage(); t.Failed() {
			return
		}
	}
}

func (n node) isNew() {
	n.is("status", n.Result("status"), 231, "not-provisioned")
	n.is("diagnose", n.look(231, "diagnose"), 231, "not-provisioned")
	n.has("explain", n.Run(wine.Agent, "explain", "51").Stdout, "api-refused")
	n.is("a dry run", n.provision(nil, "--dry-run"), 0, "service kubelet: start", "Windows feature Containers")
	n.is("a Linux config", n.provision(func(c *config.Node) { c.OS, c.Windows = config.Linux, config.WindowsSettings{} }), 2, "host-unsupported")
	n.Write("/k/kubeclusterconfig.json", nil)
	n.is("aks-engine's host", n.provision(nil), 2, "host-taken", `C:\k\kubeclusterconfig.json`)
	must(n.t, os.RemoveAll(n.Path("/k")))
	// Under wine, a file of another Unix user's is another account's.
	for _, folder := range []string{"/etc/keelson", "/opt/cni"} {
		top := n.Path(path.Dir(folder))
		n.Write(folder+"/planted", nil)
		must(n.t, errors.Join(os.Chmod(top, 0o777), os.Chown(n.Path(folder), 4242, 4242)))
		n.is("a folder that a user made first", n.provision(nil), 112, "folder-untrusted", windows.Native(folder)+" belongs to")
		must(n.t, os.RemoveAll(top))
	}
	n.is("--root", n.provision(nil, "--root", `C:\standin\root`), 0)
	if !n.Exists("/standin/root"+manifests.KubeletConfigFile) || n.Exists("/etc") || n.Exists("/var") || n.Service("containerd") != "" {
		n.t.Error("a run that was refused or rehearsed has changed the machine")
	}
}

func (n node) fails() {
	must(n.t, os.MkdirAll(n.Path(path.Dir(windows.Agent)), 0o755)) // as the extension does
	for _, fault := range wine.Faults(address, n.Publisher.URL+"/missing.exe") {
		result := fault.Ending(func(timeout string) plan.Result { return n.provision(fault.Break, timeout) })
		if n.is(fault.ID, result, fault.Exit); !fault.Ended(result) {
			n.t.Errorf("want %s in %s: %+v", fault.ID, fault.Step, result.Failure)
		}
	}
	n.is("diagnose", n.look(51, "diagnose"), 51, "api-refused")

	const cache = "var/cache/keelson"
	must(n.t, os.RemoveAll(n.Path("/k/kube-proxy.exe")))
	must(n.t, n.Unix(n.t.Context(), "mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", cache).Run())
	n.is("a full disk", n.provision(nil), 204, "disk-full")
	must(n.t, n.Unix(n.t.Context(), "umount", "--lazy", cache).Run())
	if state := n.Service(windows.RebootService); strings.HasPrefix(state, "running") {
		n.t.Error("a run that failed has arranged a reboot")
	}
}

func (n node) reboots() {
	extension := n.Command(n.t.Context(), `C:\standin\services.exe`, "--hold", windows.Native(windows.ExtensionLock))
	script := fixture.Must(extension.StdinPipe())
	must(n.t, extension.Start())
	n.Until(func() (bool, any) { return n.Exists(windows.ExtensionLock), "the extension has no lock" })
	result := n.provision(nil)
	n.is("the first run", result, 0, "reboot-pending", "Containers at its next boot")
	n.servicesAre(`^stopped \d+, stopped \d+, stopped \d+$`)
	n.has("the reboot's service", n.Service(windows.RebootService), "running")
	n.is("status", n.look(223, "status"), 223, "reboot-pending")
	n.is("diagnose", n.look(223, "diagnose"), 223, "reboot-pending")

	// Wine takes the request to restart, and does nothing.
	asked := func() bool { return strings.Contains(n.Read(windows.LogFile(windows.RebootService)), "Rebooting.") }
	if labtest.Soak() {
		time.Sleep(35 * time.Second)
	}
	if asked() {
		n.t.Error("the reboot has not waited for the extension")
	}
	_, _ = script.Close(), extension.Wait()
	n.Until(func() (bool, any) { return !labtest.Soak() || asked(), "no reboot was asked for" })
	n.reboot()
}

func (n node) reboot() {
	began := time.Now()
	n.Reboot()
	record := n.Resumed(began)
	if n.is("the run at boot", record.Result, 0); record.Postponed != nil || record.Failure != nil {
		n.t.Fatalf("it has not made a node: %+v", record.Postponed)
	}
	n.servicesAre(allRunning)
	n.has("HNS", n.Read("/standin/network.*"), `"Name":"ext"`, `"Name":"kubenet"`, `"Type":"L2Bridge"`, `"IpAddressPrefix":"`+podRange, `"NextHop":"10.244.7.1"`)
}

func (n node) rests() {
	before, asked := n.services(), n.Publisher.Requests.Load()
	result := n.provision(nil)
	if n.is("a second run", result, 0); result.Changed != 0 || len(result.Warnings) > 0 || n.services() != before || n.Publisher.Requests.Load() != asked {
		n.t.Errorf("it did something: %v %v", changes(result), result.Warnings)
	}
	n.has("the firewall", n.Read("/standin/rule.Keelson kubelet"), "protocol=6 direction=1 action=1 profiles=2147483647 enabled=-1 local=10250 remote=*")
	n.has("the host's endpoint", n.Read("/standin/endpoint.attached"), `"10.244.7.2"`)
	n.has("the recovery actions", n.Read("/standin/recovery.kubelet")+n.Read("/standin/on-exit-code.kubelet"), "1:5000 1")
	n.has("diskpart's script", n.Read("/standin/diskpart"), "select volume=C")
	n.has("the images", n.Read("/standin/image.*"), "pause:")
	n.has("containerd's log", n.Read(windows.LogFile("containerd")), `runs in C:\k`)
	n.has("the registry", n.Run("reg", "query", `HKLM\SYSTEM\CurrentControlSet\Control\SecurityProviders\SCHANNEL\Protocols\TLS 1.0\Server`).Stdout, "Enabled", "0x0")
	// Wine keeps a file's rights as a mode.
	for file, public := range map[string]bool{
		"/etc/keelson/node.yaml": false, manifests.BootstrapTokenFile: false, manifests.KubeletKeyFolder: false, "/var/log/azure/cluster-provision.log": false,
		windows.LogFolder: false, "/k": true, "/k/kubelet.exe": true, manifests.KubeletConfigFile: true, windows.Agent: true,
	} {
		if mode := fixture.Must(os.Stat(n.Path(file))).Mode(); mode&0o002 != 0 || mode&0o004 != 0 != public {
			n.t.Errorf("%s has the mode %s", file, mode)
		}
	}
}

func (n node) isLookedAt() {
	n.is("status", n.look(0, "status"), 0)
	n.is("diagnose", n.look(0, "diagnose"), 0)
	n.Result("diagnose", "--bundle", `C:\standin\bundle.tar.gz`)
	var names, contents strings.Builder
	for archive := tar.NewReader(fixture.Must(gzip.NewReader(strings.NewReader(n.Read("/standin/bundle.tar.gz"))))); ; {
		header, err := archive.Next()
		if err != nil {
			break
		}
		fmt.Fprintln(&names, header.Name)
		fixture.Must(io.Copy(&contents, archive))
	}
	n.has("the bundle", names.String(), "diagnosis.json", "files/var/log/keelson/kubelet.log", "files/var/log/azure/cluster-provision.log", "files"+manifests.KubeletConfigFile)
	if _, secret, _ := strings.Cut(fixture.Token, "."); strings.Contains(contents.String()+n.Read("/var/log/*/*.log"), secret) || strings.Contains(contents.String(), "PRIVATE KEY-----\nM") {
		n.t.Error("a secret is in the bundle or a log")
	}

	must(n.t, os.Chmod(n.Path(manifests.BootstrapTokenFile), 0o666))
	n.is("status of an open secret", n.look(231, "status"), 231, manifests.BootstrapTokenFile)
	n.is("closing it", n.provision(nil), 0, "bootstrap-token: set mode 0600")
}

// changes replaces two programs that run: the kubelet, and the agent, which hosts every service.
func (n node) changes() {
	containerd := n.Service("containerd")
	proxy := n.Service("kube-proxy")
	n.Write("/standin/agent.exe", append([]byte(n.Read("/standin/agent.exe")), "a later release"...))
	kubelet := append([]byte(n.Read("/k/kubelet.exe")), "a later release"...)
	digest := fmt.Sprintf("%x", sha256.Sum256(kubelet))
	n.Write("/var/cache/keelson/sha256/"+digest, kubelet)
	location := n.Publisher.URL + "/cached.exe"
	n.config.Artifacts, n.config.Digests[location] = map[string]string{"kubelet": location}, digest
	n.is("new programs", n.provision(nil), 0, "agent.exe: install from", "service kubelet: restart, as it reads /k/kubelet.exe")
	if n.Read("/k/kubelet.exe") != string(kubelet) || n.Read(windows.Agent) != n.Read("/standin/agent.exe") || n.Service("containerd") != containerd || n.Service("kube-proxy") != proxy {
		n.t.Error("a program was not replaced, or another was restarted for nothing")
	}
	n.servicesAre(allRunning)
}

func (n node) crashes() {
	const line = `E0102 15:04:05.000000 1 run.go:72] "command failed" err="invalid configuration: planted"`
	n.Write("/standin/kubelet.fail", []byte(line+"\nand something after it"))
	flag := func(c *config.Node) { c.Kubelet.Flags = config.Flags{"--v": "3"} }
	n.is("a kubelet that crashes", n.provision(flag), 34, "kubelet-failed", "kubelet: "+line, `C:\var\log\keelson\kubelet.log`)
	n.is("diagnose", n.look(34, "diagnose"), 34, line)
	must(n.t, os.Remove(n.Path("/standin/kubelet.fail")))

	n.is("mending it", n.provision(nil), 0, "service kubelet: start")

	// A run that waits holds the lock, until it is killed.
	waiting := n.Command(n.t.Context(), wine.Agent, "provision", "--timeout=5m", "--config",
		n.Write("/standin/waiting.yaml", []byte(strings.Replace(string(n.config.Marshal()), n.config.Cluster.APIServer, address, 1))))
	must(n.t, waiting.Start())
	var live runs.Live
	n.Until(func() (bool, any) {
		_ = json.Unmarshal([]byte(n.Read("/run/keelson/runs/*.json")), &live)
		return live.Locked && len(live.Steps) == 1 && live.Steps[0].Waiting != nil, live
	})
	n.is("status meanwhile", n.Result("status"), 200)
	n.is("another run meanwhile", n.provision(nil, "--timeout=1s"), 200, "locked", "waits in step api")
	must(n.t, n.Unix(n.t.Context(), "bash", "-c", `for p in /proc/[0-9]*; do if grep -qa 'waiting[.]yaml' $p/cmdline; then kill -INT ${p#/proc/}; fi; done`).Run())
	if _ = waiting.Wait(); waiting.ProcessState.ExitCode() != 201 {
		n.t.Errorf("after Ctrl-C: %v", waiting.ProcessState)
	}
	n.is("the next run", n.provision(nil), 0)
}

// losesItsNetwork is a boot after which HNS has forgotten everything.
func (n node) losesItsNetwork() {
	for _, file := range fixture.Must(filepath.Glob(n.Path("/standin/network.*"))) {
		must(n.t, os.Remove(file))
	}
	n.reboot()
	log := n.Read("/var/log/azure/cluster-provision.log")
	if made, started := strings.LastIndex(log, "create, as L2Bridge for "+podRange), strings.LastIndex(log, `"starting kubelet"`); made < strings.LastIndex(log, `"provisioning"`) || made > started {
		n.t.Error("the pods' network was not made again before the kubelet started")
	}
}

func (n node) isReset() {
	n.is("reset", n.Result("reset", "--yes"), 0, "authorities in the machine's root store: add 0, remove 1")
	n.servicesAre(`^, , $`)
	if left := n.Service(windows.BootService) + n.Read("/standin/network.*") + n.Read("/standin/rule.*") + n.Read("/etc/keelson/*.*") + n.Read("/etc/cni/net.d/*") +
		n.Read(manifests.KubeletKeyFolder+"/*") + n.Read(manifests.BootstrapTokenFile) + n.Read("/k/config"); left != "" || !n.Exists("/k/kubelet.exe") {
		n.t.Errorf("the programs are gone, or this is left:\n%s", left)
	}
	n.is("status", n.Result("status"), 231, "not-provisioned")
}

func TestAnImageIsBaked(t *testing.T) {
	m, worker := newMachine(t)
	worker.Network.Plugin, worker.Azure = config.AzureCNI, &config.Azure{ManagedIdentity: &config.ManagedIdentity{}}
	m.Publisher.Serve(worker)
	n := node{m, t, worker}
	description := fixture.Must(steps.Describe(worker, nil))
	prefetch := []string{"prefetch", "--timeout=4m", "--config", n.Write("/standin/prefetch.yaml", description.Marshal())}
	n.is("prefetch", n.Result(prefetch...), 223, "reboot-needed", "artifact azure-cni")
	n.Reboot()
	n.is("prefetch after a reboot", n.Result(prefetch...), 0)
	n.has("the images", n.Read("/standin/image.*"), "pause:")
	n.servicesAre(`^, , $`)
	if !n.Exists("/k/kubelet.exe") || !n.Exists(manifests.CNIBinFolder+"/azure-vnet.exe") || n.Exists("/etc/keelson/node.yaml") || n.Service(windows.BootService) != "" {
		t.Error("the image lacks a program, or would start as a node")
	}
	n.bakesFromBundle(description)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
