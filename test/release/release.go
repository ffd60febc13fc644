//go:build linux

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/test/fixture"
	"keelson/test/lab"
)

// AgentDeb returns the path of the package keelson-agent, built around an agent that runs on this machine.
func AgentDeb(t testing.TB, agent string) string {
	t.Helper()
	return makeDeb(t, fixture.Must(lab.Checkout()), "AGENT="+fixture.Must(filepath.Abs(agent)), "VERSION=v0.1.0")
}

func makeDeb(t testing.TB, source string, variables ...string) string {
	t.Helper()
	out := t.TempDir()
	run(t, source, "make", append([]string{"deb", "OUT=" + out}, variables...)...)
	return only(t, out, "*.deb")
}

// run returns what a program prints, and ends the test if it fails. It does not inherit
// from a make or a git that has started the tests.
func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "GIT_") ||
			slices.Contains([]string{"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "VERSION", "SOURCE_DATE_EPOCH", "PLATFORMS", "DESTDIR", "PWD"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "LC_ALL=C")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// only returns the one file of a folder that matches a pattern.
func only(t testing.TB, dir, pattern string) string {
	t.Helper()
	matches := fixture.Must(filepath.Glob(filepath.Join(dir, pattern)))
	if len(matches) != 1 {
		t.Fatalf("%s has %q, want one %s", dir, matches, pattern)
	}
	return matches[0]
}
