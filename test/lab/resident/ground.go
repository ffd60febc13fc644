//go:build linux

package resident

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"keelson/test/lab/command"
	"keelson/test/lab/layout"
	"keelson/test/lab/machine"
)

// ground is the lab as its Resource Manager sees it.
type ground struct{ *server }

func (g ground) Serve(config []byte) (map[string]string, error) {
	err := g.serve(config)
	if _, lacks := errors.AsType[lackError](err); lacks {
		g.say("%v, so nodes will not find it", err)
		err = nil
	}
	return g.digests(), err
}

func (g ground) Show(l layout.Layout) error     { return g.setCloud(l) }
func (g ground) Connect(n layout.Network) error { return g.network.Configure(n) }
func (g ground) Destroy(name string) error      { return g.removeHost(name) }
func (g ground) Reboot(name string) error       { return g.RestartHost(Restart{Name: name}, nil) }

func (g ground) Reimage(name string, allDisks bool) error {
	if allDisks {
		return g.RestartHost(Restart{name, machine.AllDisks}, nil)
	}
	return g.RestartHost(Restart{name, machine.OSDisk}, nil)
}

func (g ground) Boot(m layout.Machine) error {
	if err := g.StartHost(NewHost{Machine: m}, new(Host)); err != nil {
		return err
	}
	return g.followAuthority(m.Config)
}

// Change also delivers the files that are new, such as the extension's script.
func (g ground) Change(was, now layout.Machine) error {
	if err := g.updateHost(now); err != nil {
		return err
	}
	for _, file := range now.Files {
		if slices.ContainsFunc(was.Files, func(f layout.File) bool { return f.Path == file.Path && bytes.Equal(f.Content, file.Content) }) {
			continue
		}
		cmd, err := g.command(now.Name, "install", "-D", fmt.Sprintf("--mode=%o", file.Mode), "--", "/dev/stdin", file.Path)
		if err != nil {
			return err
		}
		cmd.Stdin = bytes.NewReader(file.Content)
		if err := command.Run(cmd); err != nil {
			return err
		}
	}
	if bytes.Equal(was.Config, now.Config) {
		return nil
	}
	return g.followAuthority(now.Config)
}

func (g ground) Run(name string, args ...string) (command.Result, error) {
	cmd, err := g.command(name, args...)
	if err != nil {
		return command.Result{}, err
	}
	cmd.WaitDelay = 5 * time.Second
	result, err := command.Capture(cmd)
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // a script may leave a process that still holds its output
	}
	return result, err
}

// command returns one that runs on a host.
func (s *server) command(name string, args ...string) (*exec.Cmd, error) {
	h, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return exec.Command(h.Exec[0], slices.Concat(h.Exec[1:], args)...), nil
}
