package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/term"

	"keelson/test/lab"
)

func execOnHost(ctx context.Context, l *lab.Lab, args []string) error {
	h, err := l.Host(ctx, args[0])
	if err != nil {
		return err
	}
	if args = args[1:]; len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		args = []string{"bash"}
	}
	switch keyboard := term.IsTerminal(int(os.Stdin.Fd())); {
	case keyboard && term.IsTerminal(int(os.Stdout.Fd())):
		return become(h.TerminalCommand(ctx, args...), nil)
	case keyboard: // only the foreground may read it, and Ctrl-C reaches all of that
		return become(h.Command(ctx, args...), nil)
	}

	// This process stays, to pass a signal on.
	cmd := h.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitCode(exit.ExitCode())
	}
	return err
}

// become replaces this process with cmd, which so gets its terminal, its
// signals and the last word.
func become(cmd *exec.Cmd, err error) error {
	if err != nil {
		return err
	}
	return syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())
}
