//go:build linux

package main

import (
	"context"
	"os"
	"testing"

	"go.uber.org/zap"

	"keelson/agent/host"
)

// A script stands in for systemctl, as the lab's hosts have no logind to delay a shutdown.
func TestAnInterruptedRebootWaitsUntilTheShutdownHasBegun(t *testing.T) {
	h := &host.Host{Root: t.TempDir(), Log: zap.NewNop()}
	script := save(t, h.Path(systemctl), []byte(`#!/bin/sh
printf x >>"$0.calls"
[ "$(cat "$0.calls")" = xxx ] && echo stopping && exit 1
echo running
`))
	if err := os.Chmod(script, 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	awaitShutdown(ctx, h)
	if calls, err := os.ReadFile(script + ".calls"); string(calls) != "xxx" {
		t.Errorf("it asked %d times, not 3: %v", len(calls), err)
	}
}

func TestACommandKnowsWhenItRunsInAPod(t *testing.T) {
	for cgroups, want := range map[string]bool{
		"0::/user.slice/user-1000.slice/session-1.scope\n":           false,
		"0::/system.slice/keelson-reboot.service\n":                  false,
		"1:name=systemd:/system.slice/ssh.service\n0::/\n":           false,
		"0::/kubepods.slice/kubepods-besteffort.slice/cri-1.scope\n": true,
		"0::/\n": true,
	} {
		h := &host.Host{Root: t.TempDir(), Log: zap.NewNop()}
		save(t, h.Path("/proc/self/cgroup"), []byte(cgroups))
		if got := inAPod(h); got != want {
			t.Errorf("%q: got %t", cgroups, got)
		}
	}
}
