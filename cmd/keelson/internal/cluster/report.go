package cluster

import (
	"strings"

	"keelson/agent/input"
	"keelson/cmd/keelson/internal/document"
)

// A Report is everything that there is to say about a model.
type Report struct {
	// Problems stop generation.
	Problems input.Problems `json:"problems,omitempty"`
	// Warnings are risks, and settings without effect.
	Warnings input.Problems `json:"warnings,omitempty"`
	// Notices say what was translated or renewed.
	Notices input.Problems `json:"notices,omitempty"`
}

// finish drops repeats, which come of one setting reaching many roles, and
// gives each entry the line of its value.
func (r *Report) finish(root document.Node) {
	lists := []*input.Problems{&r.Problems, &r.Warnings, &r.Notices}
	lines := map[string]int{} // of each path in the report, and of those on the way to it
	for _, list := range lists {
		for _, p := range *list {
			for path := strings.ToLower(p.Path); path != ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
				lines[path] = 0
			}
		}
	}
	findLines(root, lines)
	for _, list := range lists {
		var kept input.Problems
		seen := map[input.Problem]bool{}
		for _, p := range *list {
			if p.Line == 0 {
				p.Line = lines[strings.ToLower(p.Path)]
			}
			if !seen[p] {
				kept, seen[p] = append(kept, p), true
			}
		}
		*list = kept
	}
}

func findLines(n document.Node, lines map[string]int) {
	for child := range n.Children() {
		path := strings.ToLower(child.Path)
		if _, wanted := lines[path]; wanted {
			lines[path] = child.Line()
			findLines(child, lines)
		}
	}
}
