package host

import (
	"regexp"
	"slices"
	"strings"
)

// From the most telling to the least: how Go programs, klog, zap, logrus and apt
// say why they stop, then how they say that something is wrong.
var errorLines = []*regexp.Regexp{
	regexp.MustCompile(`^(panic: |Error: |error: |E: |F\d{4} |flag provided but not defined|invalid value |containerd: )|"command failed"|"level":"(fatal|panic)"|level=fatal`),
	regexp.MustCompile(`^E\d{4} |"level":"error"|level=error|(?i)^mount: `),
	regexp.MustCompile(`\S`),
}

// LastError picks the line of a program's log that best says why it stopped.
func LastError(log string) string {
	const longest = 600 // Azure shows only the last 4096 bytes of a run
	lines := strings.Split(log, "\n")
	for _, pattern := range errorLines {
		for _, line := range slices.Backward(lines) {
			if !pattern.MatchString(line) {
				continue
			}
			line, _, _ = strings.Cut(line, `,"stacktrace":`)
			if len(line) > longest {
				line = strings.ToValidUTF8(line[:longest], "") + "…"
			}
			return strings.TrimSpace(line)
		}
	}
	return "(it logged nothing)"
}
