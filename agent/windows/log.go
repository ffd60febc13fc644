package windows

import (
	"fmt"
	"strings"
	"time"
)

// LogFile has what a service's program prints, between its host's own lines.
func LogFile(service string) string { return LogFolder + "/" + service + ".log" }

// What a service's host writes in the log, after a line's mark and time.
const (
	Started = "started"
	Failed  = "failed: "
	Ended   = "ended"
)

const mark = "keelson: "

// Note returns a line of the host's.
func Note(at time.Time, what string) string {
	return fmt.Sprintf("%s%s %s\n", mark, at.UTC().Format(time.RFC3339Nano), what)
}

// A Life is one run of a service's program, as its log tells it.
type Life struct {
	Output string
	// Failure says how it ended, if it did so by itself and should not have; Ended says when.
	Failure string
	Ended   time.Time
}

// Lives reads the end of a service's log. It returns the program's latest run, and its latest that failed.
func Lives(log string) (latest, lastFailed Life) {
	from, at := 0, 0
	for line := range strings.Lines(log) {
		at += len(line)
		rest, marked := strings.CutPrefix(strings.TrimSpace(line), mark)
		stamp, what, _ := strings.Cut(rest, " ")
		when, err := time.Parse(time.RFC3339Nano, stamp)
		switch how, hasFailed := strings.CutPrefix(what, Failed); {
		case !marked || err != nil:
			latest = Life{Output: log[from:at]}
		case hasFailed:
			latest.Failure, latest.Ended = how, when
			lastFailed = latest
		case what == Started:
			latest, from = Life{}, at
		}
	}
	return latest, lastFailed
}
