package web

import (
	"io"
	"strings"
)

// A Fault is a way for a server to misbehave.
type Fault int

// The faults.
const (
	// Healthy ends a fault, or spares one URL from a wider fault.
	Healthy Fault = iota
	// Corrupt serves a file with one byte changed.
	Corrupt
	// NotFound answers 404.
	NotFound
	// Off refuses connections. It takes a whole site, such as "https://dl.k8s.io/".
	Off
)

// faults holds faults by pattern. A pattern is a URL; if it ends in a slash it
// covers everything beneath it too, so "https://" covers all.
type faults map[string]Fault

// at returns the fault of the longest pattern that covers url.
func (f faults) at(url string) Fault {
	var best string
	for pattern := range f {
		covers := pattern == url || strings.HasSuffix(pattern, "/") && strings.HasPrefix(url, pattern)
		if covers && len(pattern) > len(best) {
			best = pattern
		}
	}
	return f[best]
}

// corrupted reads like its source but for the byte at offset.
type corrupted struct {
	source io.ReaderAt
	offset int64
}

func (c corrupted) ReadAt(p []byte, start int64) (int, error) {
	n, err := c.source.ReadAt(p, start)
	if i := c.offset - start; 0 <= i && i < int64(n) {
		p[i] ^= 1
	}
	return n, err
}
