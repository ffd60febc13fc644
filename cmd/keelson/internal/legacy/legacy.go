// Package legacy knows what aks-engine and acs-engine accepted or saved and Keelson does not.
package legacy

import (
	"keelson/agent/input"
	"keelson/cmd/keelson/internal/document"
	"keelson/manifests/versions"
)

// A Result is what a rewrite did and found.
type Result struct{ Changes, Warnings, Problems input.Problems }

// Translate rewrites a model's document.
func Translate(document.Node, versions.Table) Result { return Result{} }
