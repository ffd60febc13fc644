package systemd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"keelson/agent/host"
)

// Journalctl reads the units' logs.
const Journalctl = "/usr/bin/journalctl"

// Log returns the end of a unit's log since a time, from its last crashed try on; or why it cannot be read.
func Log(ctx context.Context, h *host.Host, unit string, since time.Time) string {
	_, _ = h.Run(ctx, Journalctl, "--sync") // its last lines may still be on their way
	// Some programs follow the reason with hundreds of lines of usage.
	log, err := h.Run(ctx, Journalctl, "--unit="+unit, "--output=cat", "--lines=1000", fmt.Sprintf("--since=@%d", max(since.Unix(), 0)))
	if err != nil {
		return "its log could not be read: " + err.Error()
	}
	return fromLastCrash(log)
}

// fromLastCrash drops the tries before the last that has crashed, as their fault may have been another.
func fromLastCrash(log string) string {
	const exited = ".service: Main process exited"
	last := strings.LastIndex(log, exited)
	before := strings.LastIndex(log[:max(last, 0)], exited)
	if before < 0 {
		return log
	}
	_, rest, _ := strings.Cut(log[before:], "\n")
	return rest
}
