// Package input turns the files that people write into typed values, and
// reports everything that is wrong with one in a single pass.
package input

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Problem is one fault in a file.
type Problem struct {
	Path    string `json:"path,omitempty"` // such as controlPlane.pools[1].name
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Path != "" && p.Line > 0:
		return fmt.Sprintf("%s (line %d): %s", p.Path, p.Line, p.Message)
	case p.Path != "":
		return p.Path + ": " + p.Message
	case p.Line > 0:
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	}
	return p.Message
}

// Problems is a list of faults, and an error that prints one on each line.
type Problems []Problem

// Add records a fault at a field's path.
func (ps *Problems) Add(path, format string, args ...any) {
	*ps = append(*ps, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Merge adds the faults of a later pass, except those at or beneath a path
// that already has one: a value that could not be read is not also "missing".
func (ps *Problems) Merge(later Problems) {
	faulty := make(map[string]bool, len(*ps))
	for _, p := range *ps {
		faulty[p.Path] = true
	}
	for _, p := range later {
		path := p.Path
		for path != "" && !faulty[path] {
			path = path[:max(0, strings.LastIndexAny(path, ".["))]
		}
		if path == "" {
			*ps = append(*ps, p)
		}
	}
}

// Lines returns each fault as one line of text.
func (ps Problems) Lines() []string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return lines
}

func (ps Problems) Error() string { return strings.Join(ps.Lines(), "\n") }

// Err returns the list as an error, or nil if it is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Nearest returns the known word that a misspelt one most likely meant, or ""
// if none is close.
func Nearest(word string, known []string) string {
	const longest = 100 // no known word is near a longer one, and distance is quadratic
	if len(word) > longest {
		return ""
	}
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k)); d < bestDistance {
			best, bestDistance = k, d
		}
	}
	return best
}
