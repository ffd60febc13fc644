// Package command runs programs and keeps what they said for when they fail.
package command

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Output runs cmd and returns its standard output. The error of a failed
// command ends with the last lines of its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, Tail(stderr.String()))
	}
	return stdout.String(), nil
}

// Run is Output for a command whose output is of no use.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// A Result is what a command printed, and how it ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Capture runs cmd. A command that fails is a result, not an error.
func Capture(cmd *exec.Cmd) (Result, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, err
}

// Tail returns the end of a program's output, where the cause of a failure is.
func Tail(output string) string {
	const keep = 25
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
