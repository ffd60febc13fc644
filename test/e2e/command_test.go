//go:build linux

package e2e

import (
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"keelson/test/fixture"
	"keelson/test/lab/labtest"
)

// copies puts the agent and a master's config where any user can read them.
func copies(t *testing.T) (agent, config string) {
	folder := fixture.Must(os.MkdirTemp("", "keelson"))
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	agent, config = filepath.Join(folder, "agent"), filepath.Join(folder, "master.yaml")
	must(t, os.WriteFile(agent, fixture.Must(os.ReadFile(labtest.Program(t, "agent"))), 0o755))
	must(t, os.WriteFile(config, fixture.Master().Marshal(), 0o644))
	must(t, os.Chmod(folder, 0o755))
	return agent, config
}

func TestADryRunWorksAsNobodyWithNoNetwork(t *testing.T) {
	labtest.NeedRoot(t)
	if _, err := exec.LookPath("strace"); err != nil {
		fixture.Skip(t, "needs strace")
	}
	agent, config := copies(t)
	trace := filepath.Join(t.TempDir(), "trace")
	out, err := exec.Command("unshare", "--net", "strace", "--follow-forks", "--output="+trace, "--trace=socket,%file", "--user=nobody",
		"env", "-i", agent, "provision", "--dry-run", "--config", config).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "+    - --advertise-address=10.240.255.5") {
		t.Fatalf("%v:\n%s", err, out)
	}
	// Netlink reads the kernel's own table of addresses.
	effects := regexp.MustCompile(`socket\(AF_(INET|UNIX).*|.*O_(WRONLY|RDWR|CREAT).*|(mkdir|rename|unlink|symlink).*`)
	if found := effects.FindAllString(string(fixture.Must(os.ReadFile(trace))), -1); found != nil {
		t.Errorf("a dry run did this:\n%s", strings.Join(found, "\n"))
	}
}

func TestTheAgentIsStatic(t *testing.T) {
	program := fixture.Must(elf.Open(labtest.Program(t, "agent")))
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("it needs a dynamic loader")
	}
}

func TestProgressIsLiveOnlyOnATerminal(t *testing.T) {
	agent, config := copies(t)
	root := t.TempDir()
	// While the test holds the lock, the run has something to wait for.
	must(t, os.MkdirAll(root+"/run/keelson", 0o755))
	command := func() *exec.Cmd {
		c := exec.Command("sh", "-c", `flock "$2/run/keelson/lock" sh -c 'sleep 1 &'; exec "$0" provision --config "$1" --root "$2"`, agent, config, root)
		c.Env = []string{"TERM=xterm", "PATH=" + os.Getenv("PATH")}
		return c
	}
	onTerminal := command()
	terminal := fixture.Must(pty.StartWithSize(onTerminal, &pty.Winsize{Rows: 24, Cols: 100}))
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // ends with an error when the program does
	must(t, onTerminal.Wait())
	if !regexp.MustCompile(`lock .* waiting: another run.*\r\n\x1b\[1A`).Match(screen) {
		t.Errorf("no live line in %q", screen)
	}
	if log := string(fixture.Must(command().Output())); strings.Contains(log, "\x1b") || !regexp.MustCompile(`(?m)^ok +config +\d`).MatchString(log) {
		t.Errorf("elsewhere: %q", log)
	}
}
