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
	if len(r.Problems)+len(r.Warnings)+len(r.Notices) == 0 {
		return
	}
	lines := map[string]int{}
	index(root, lines)
	for _, list := range []*input.Problems{&r.Problems, &r.Warnings, &r.Notices} {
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

func index(n document.Node, lines map[string]int) {
	for child := range n.Children() {
		lines[strings.ToLower(child.Path)] = child.Line()
		index(child, lines)
	}
}
