//go:build linux

// Package wine runs the real agent.exe on Debian's wine. Files, processes, sockets, pipes, the
// registry, the root store and the service manager are wine's. DISM, HNS and the firewall are
// stand-in libraries, which the agent loads as it would Windows' own, and the programs that it
// downloads are package standin. A machine has namespaces of its own, and no way out of them.
package wine

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"keelson/agent/plan"
	"keelson/agent/runs"
	"keelson/agent/windows"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/cache"
	"keelson/test/lab/labtest"
	"keelson/test/lab/network"
)

const system32 = "drive_c/windows/system32"

// A Machine is a Windows that is up.
type Machine struct {
	t       testing.TB
	prefix  string
	holder  int
	network netns.NsHandle
	// Publisher serves the stand-in programs, on the machine's loopback.
	Publisher *Publisher
}

// Options say where a machine is.
type Options struct {
	Name string
	// Network is the path of a lab host's network namespace. Without one the machine has only loopback.
	Network string
	// Resolver is its DNS server.
	Resolver string
}

// setUp is the first process of a machine. It ends with its input, and all the others with it.
// The firmware is hidden, so that the machine never takes itself for one of Azure's.
const setUp = `set -e
mount -t tmpfs tmpfs "$1"; cd "$1"; mkdir upper work prefix
mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" prefix
cp "$3"/*.dll prefix/` + system32 + `; mkdir prefix/drive_c/standin; cp "$4" prefix/drive_c/standin/agent.exe
echo "nameserver $6" >resolv.conf; mount --bind resolv.conf /etc/resolv.conf
echo "127.0.0.1 localhost $5" >hosts; mount --bind hosts /etc/hosts
for hidden in /sys/class/dmi /sys/firmware /run; do if [ -d $hidden ]; then mount -t tmpfs tmpfs $hidden; fi; done
mkdir -p /run/user/0; echo "$5" >/proc/sys/kernel/hostname; echo ready; read -r`

// Start boots a machine, which ends with the test.
func Start(t testing.TB, o Options) *Machine {
	t.Helper()
	labtest.NeedRoot(t)
	for _, program := range []string{loader, compiler} {
		if _, err := exec.LookPath(program); err != nil {
			fixture.Skip(t, "it needs Debian's packages wine, wine64 and gcc-mingw-w64-x86-64-win32")
		}
	}
	store := cache.Cache{Dir: filepath.Join(fixture.Must(cache.Home()), "store"), Progress: t.Output()}
	blank := fixture.Must(blankPrefix(store))
	dir := t.TempDir()
	args := []string{
		"unshare", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc", "bash", "-c", setUp, "bash",
		dir, blank, fixture.Must(standInLibraries(store, blank)), fixture.Must(agentProgram()), o.Name, o.Resolver,
	}
	holder := exec.Command("unshare", append([]string{"--net"}, args[1:]...)...)
	if o.Network != "" {
		holder = exec.Command("nsenter", append([]string{"--net=" + o.Network}, args...)...)
	}
	input, output := fixture.Must(holder.StdinPipe()), fixture.Must(holder.StdoutPipe())
	holder.Stderr = t.Output()
	must(t, holder.Start())
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal("the machine's namespaces could not be set up")
	}

	m := &Machine{t: t, prefix: filepath.Join(dir, "prefix"), holder: holder.Process.Pid}
	m.network = fixture.Must(netns.GetFromPid(m.holder))
	t.Cleanup(func() {
		if t.Failed() {
			m.showLogs()
		}
		m.shutDown()
		_ = m.network.Close()
	})
	m.Within(func() error { return netlink.LinkSetUp(loopback) })
	m.Publisher = publish(t, m.Listen("127.0.0.1:0"))
	for _, name := range []string{"/standin/services.exe", "/windows/system32/diskpart.exe"} {
		m.Write(name, fixture.Must(os.ReadFile(fixture.Must(standInProgram()))))
	}
	m.attachEndpoints()
	m.boot()
	return m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Unix returns a command of this machine that runs in the Windows machine's namespaces.
func (m *Machine) Unix(ctx context.Context, args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(m.holder), "--mount", "--uts", "--net", fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", m.holder)}
	cmd := exec.CommandContext(ctx, "nsenter", append(append(enter, "env", "--chdir="+m.prefix+"/drive_c"), args...)...)
	cmd.Env, cmd.WaitDelay = environment(m.prefix, "hnetcfg,"+strings.Join(wrapped, ",")+"=n"), time.Second
	return cmd
}

func (m *Machine) boot() {
	m.t.Helper()
	// What starts now stays, and must not hold a pipe of the test's.
	must(m.t, m.Unix(m.t.Context(), server, "--persistent").Run())
	must(m.t, m.Unix(m.t.Context(), loader, "cmd", "/c", "exit").Run())
}

func (m *Machine) shutDown() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, _ = m.Unix(ctx, server, "--kill").Run(), m.Unix(ctx, server, "--wait").Run()
}

// Reboot ends every process, finishes the Containers feature if it was enabled, and starts the automatic services.
func (m *Machine) Reboot() {
	m.t.Helper()
	if m.Exists("/standin/feature.Containers") {
		m.Run("sc", "create", "hns", "binpath=", `C:\windows\system32\svchost.exe`, "start=", "demand")
	}
	m.shutDown()
	m.boot()
}

// Command returns one of Windows' commands.
func (m *Machine) Command(ctx context.Context, args ...string) *exec.Cmd {
	return m.Unix(ctx, append([]string{loader}, args...)...)
}

// Run runs one of Windows' commands.
func (m *Machine) Run(args ...string) lab.Result {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), 6*time.Minute)
	defer cancel()
	result, err := lab.Capture(m.Command(ctx, args...))
	must(m.t, err)
	return result
}

// Agent is where a new machine has agent.exe, as after a download.
const Agent = `C:\standin\agent.exe`

// Result runs a command of the agent's that reports, and checks that its exit code is its result's.
func (m *Machine) Result(args ...string) (result plan.Result) {
	m.t.Helper()
	ran := m.Run(append([]string{Agent, "--output=json"}, args...)...)
	if err := json.Unmarshal([]byte(ran.Stdout), &result); err != nil || result.ExitCode != ran.ExitCode {
		m.t.Fatalf("agent %s: %v: exit %d\n%s%s", strings.Join(args, " "), err, ran.ExitCode, ran.Stdout, ran.Stderr)
	}
	return result
}

// Path returns where the test finds a path of the machine's plan.
func (m *Machine) Path(name string) string {
	return fmt.Sprintf("/proc/%d/root%s/drive_c%s", m.holder, m.prefix, name)
}

// Exists reports whether the machine has a file.
func (m *Machine) Exists(name string) bool {
	_, err := os.Stat(m.Path(name))
	return err == nil
}

// Read returns all the files that match a pattern, joined.
func (m *Machine) Read(pattern string) string {
	var all []byte
	for _, name := range fixture.Must(filepath.Glob(m.Path(pattern))) {
		text, _ := os.ReadFile(name)
		all = append(all, text...)
	}
	return string(all)
}

// Write replaces a file, and returns the name by which Windows knows it.
func (m *Machine) Write(name string, content []byte) string {
	m.t.Helper()
	must(m.t, os.MkdirAll(filepath.Dir(m.Path(name)), 0o755))
	must(m.t, os.WriteFile(m.Path(name), content, 0o644))
	return windows.Native(name)
}

func (m *Machine) showLogs() {
	for _, name := range fixture.Must(filepath.Glob(m.Path("/var/log/keelson/*"))) {
		text, _ := os.ReadFile(name)
		m.t.Logf("%s:\n%s", filepath.Base(name), text[max(len(text)-2500, 0):])
	}
}

// Within does some work in the machine's network.
func (m *Machine) Within(work func() error) {
	m.t.Helper()
	must(m.t, network.Within(m.network, work))
}

// Listen listens in the machine's network until the test ends.
func (m *Machine) Listen(address string) (listener net.Listener) {
	m.t.Helper()
	m.Within(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	m.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

var loopback = &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}

func addAddress(address netip.Addr) error {
	return netlink.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(address.AsSlice())})
}

// AddAddress puts an address on the machine's loopback.
func (m *Machine) AddAddress(address netip.Addr) {
	m.t.Helper()
	m.Within(func() error { return addAddress(address) })
}

// attachEndpoints gives the machine the address of the host's endpoint, as HNS would.
func (m *Machine) attachEndpoints() {
	done := make(chan struct{})
	m.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ; m.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			var endpoint struct{ IPAddress netip.Addr }
			if json.Unmarshal([]byte(m.Read("/standin/endpoint.attached")), &endpoint) == nil {
				if err := network.Within(m.network, func() error { return addAddress(endpoint.IPAddress) }); err != nil {
					m.t.Error(err)
				}
				return
			}
		}
	}()
}

// Until polls for a condition, and fails the test with its last account if that does not come.
func (m *Machine) Until(holds func() (bool, any)) {
	m.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if done, account := holds(); done {
			return
		} else if time.Now().After(deadline) {
			m.t.Fatalf("still: %+v", account)
		}
	}
}

// Service returns a service's state and process, such as "running 52", or "" if there is none.
func (m *Machine) Service(name string) string {
	m.t.Helper()
	return strings.TrimSpace(m.Run(`C:\standin\services.exe`, name).Stdout)
}

// Resumed waits until the run at boot has ended, and returns its result.
func (m *Machine) Resumed(after time.Time) (record runs.Record) {
	m.t.Helper()
	m.Until(func() (bool, any) {
		record = runs.Record{}
		_ = json.Unmarshal([]byte(m.Read(runs.ResultFile)), &record)
		refusal := m.Read("/run/keelson/refusal.json")
		_ = json.Unmarshal([]byte(refusal), &record) // which is newer, if there is one
		return record.Ended.After(after) && strings.HasPrefix(m.Service(windows.BootService), "stopped"), m.Read("/run/keelson/runs/*.json")
	})
	return record
}
