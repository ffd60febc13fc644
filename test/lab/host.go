//go:build linux

package lab

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"keelson/test/lab/command"
	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
	"keelson/test/lab/resident"
)

// A Host is one of the lab's machines.
type Host struct {
	layout.Machine
	client               *resident.Client
	exec, execOnTerminal []string
}

func (l *Lab) newHost(h resident.Host) *Host {
	return &Host{Machine: h.Machine, client: l.client, exec: h.Exec, execOnTerminal: h.ExecOnTerminal}
}

// Hosts returns the hosts: masters first, then by role and name.
func (l *Lab) Hosts(ctx context.Context) ([]*Host, error) {
	listed, err := resident.ListHosts.Call(ctx, l.client, resident.None{})
	var hosts []*Host
	for _, h := range listed {
		hosts = append(hosts, l.newHost(h))
	}
	rank := func(h *Host) string {
		if h.Role == layout.Master {
			return ""
		}
		return cmp.Or(h.Role, "~")
	}
	slices.SortFunc(hosts, func(a, b *Host) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return hosts, err
}

// Host returns the host of that name, or else the first of that role.
func (l *Lab) Host(ctx context.Context, nameOrRole string) (*Host, error) {
	hosts, err := l.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	i := slices.Index(names, nameOrRole)
	if i < 0 {
		i = slices.IndexFunc(hosts, func(h *Host) bool { return h.Role != "" && h.Role == nameOrRole })
	}
	if i < 0 {
		return nil, fmt.Errorf("the lab has no host %q; it has %s", nameOrRole, strings.Join(names, ", "))
	}
	return hosts[i], nil
}

// Command returns a command that runs on the host, as root. When ctx ends, the
// command is sent SIGTERM.
func (h *Host) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := h.client.Command(ctx, slices.Concat(h.exec, args)...)
	// nsenter passes no signal on, but runc, its child, does.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// TerminalCommand is Command for a user at a terminal: the host gets one too.
func (h *Host) TerminalCommand(ctx context.Context, args ...string) *exec.Cmd {
	return h.client.Command(ctx, slices.Concat(h.execOnTerminal, args)...)
}

// Run runs a command on the host. A command that fails is a result, not an error.
func (h *Host) Run(ctx context.Context, args ...string) (Result, error) {
	result, err := Capture(h.Command(ctx, args...))
	return result, cmp.Or(ctx.Err(), err)
}

// Output returns the standard output of a command that must succeed.
func (h *Host) Output(ctx context.Context, args ...string) (string, error) {
	result, err := h.Run(ctx, args...)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("%q on %s exited with %d:\n%s", args, h.Name, result.ExitCode, command.Tail(result.Stdout+result.Stderr))
	}
	return result.Stdout, err
}

// RunExtension runs what provisions the host, and does not wait for its Node.
func (h *Host) RunExtension(ctx context.Context) (Result, error) {
	if len(h.Provision) == 0 {
		return Result{}, h.errNoRole()
	}
	return h.Run(ctx, h.Provision...)
}

func (h *Host) errNoRole() error {
	return fmt.Errorf("%s has no role, so there is nothing to provision it with", h.Name)
}

// RunAgent runs the host's agent. A template's host has none until its extension has run.
func (h *Host) RunAgent(ctx context.Context, args ...string) (Result, error) {
	return h.Run(ctx, append([]string{"agent"}, args...)...)
}

// ReadFile returns a file of the host.
func (h *Host) ReadFile(ctx context.Context, path string) ([]byte, error) {
	content, err := h.Output(ctx, "cat", "--", path)
	return []byte(content), err
}

// WriteFile replaces a file of the host, and makes its folders.
func (h *Host) WriteFile(ctx context.Context, path string, content []byte, mode fs.FileMode) error {
	cmd := h.Command(ctx, "install", "-D", fmt.Sprintf("--mode=%o", mode.Perm()), "--", "/dev/stdin", path)
	cmd.Stdin = bytes.NewReader(content)
	return command.Run(cmd)
}

// Reboot cuts the power and boots the host again. It keeps its disks.
func (h *Host) Reboot(ctx context.Context) error { return h.restart(ctx, machine.Nothing) }

// Reimage boots the host from a new OS disk and, if asked, with blank data
// disks. It does not provision it.
func (h *Host) Reimage(ctx context.Context, allDisks bool) error {
	if allDisks {
		return h.restart(ctx, machine.AllDisks)
	}
	return h.restart(ctx, machine.OSDisk)
}

func (h *Host) restart(ctx context.Context, loss machine.Loss) error {
	_, err := resident.RestartHost.Call(ctx, h.client, resident.Restart{Name: h.Name, Loss: loss})
	return err
}

// A Result is what a command printed, and how it ended.
type Result = command.Result

// Capture runs a command. Its error says only that the command could not be run.
func Capture(cmd *exec.Cmd) (Result, error) { return command.Capture(cmd) }
