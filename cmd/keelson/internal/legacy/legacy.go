// Package legacy knows what aks-engine and acs-engine accepted or saved and
// Keelson does not. One set of rules serves generate and migrate, which differ
// only in what they may do without being asked.
package legacy

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"keelson/agent/input"
	"keelson/cmd/keelson/internal/document"
	"keelson/manifests/versions"
)

// The oldest minor versions that Keelson runs.
const (
	OldestEtcd       = "3.5"
	OldestContainerd = "2.0"
)

// A Result is what a rewrite did and found.
type Result struct {
	Changes, Warnings, Problems input.Problems
}

// Translate rewrites what has an equivalent in Keelson. Whatever would lose or
// change a setting is a problem; it is taken out too, so that it is named once.
func Translate(root document.Node, table versions.Table) Result { return run(root, table, false) }

// Migrate also rewrites what is obsolete, and drops an old cluster's keys and
// saved defaults. It leaves in what only the owner can decide.
func Migrate(root document.Node, table versions.Table) Result { return run(root, table, true) }

// SavedByKeelson reports whether a model is the output of generate.
func SavedByKeelson(root document.Node) bool {
	return root.Get("properties", "orchestratorProfile", "resolvedVersions").IsObject()
}

type rewrite struct {
	Result
	root      document.Node
	table     versions.Table
	migrating bool
	// oldSave is set when migrating a model that aks-engine or acs-engine saved.
	oldSave bool
	// release is the minor version that the model ends up with.
	release string
}

func run(root document.Node, table versions.Table, migrating bool) Result {
	r := &rewrite{root: root, table: table, migrating: migrating}
	r.oldSave = migrating && r.savedByOldTool()
	r.version()
	r.runtime()
	r.network()
	r.identity()
	r.windows()
	for profile := range r.profiles() {
		r.machines(profile)
	}
	r.extensions()
	r.addons()
	r.flagForms()
	r.kubeletSettings()
	r.flags()
	r.certificates()
	r.savedDefaults()
	r.retiredKeys()
	if r.oldSave {
		prune(root)
	}
	return r.Result
}

func (r *rewrite) properties(keys ...string) document.Node {
	return r.root.Get("properties").Get(keys...)
}

func (r *rewrite) kubernetes(keys ...string) document.Node {
	return r.properties("orchestratorProfile", "kubernetesConfig").Get(keys...)
}

func (r *rewrite) master(keys ...string) document.Node {
	return r.properties("masterProfile").Get(keys...)
}

// profiles yields the masters' profile, then each pool's.
func (r *rewrite) profiles() iter.Seq[document.Node] {
	return func(yield func(document.Node) bool) {
		if master := r.master(); master.IsObject() && !yield(master) {
			return
		}
		for pool := range r.properties("agentPoolProfiles").Children() {
			if pool.IsObject() && !yield(pool) {
				return
			}
		}
	}
}

func isWindows(profile document.Node) bool { return profile.Get("osType").Is("Windows") }

func at(n document.Node, message string) input.Problem {
	return input.Problem{Path: n.Path, Line: n.Line(), Message: message}
}

// changed records a translation, which both commands make.
func (r *rewrite) changed(n document.Node, format string, args ...any) {
	r.Changes = append(r.Changes, at(n, fmt.Sprintf(format, args...)))
}

var pastTense = map[string]string{"moves": "moved", "removes": "removed", "sets": "changed to", "takes": "took"}

// obsolete records a change that only migrate may make: why it is needed, and
// the action, as in "removes it".
func (r *rewrite) obsolete(n document.Node, why, action string) {
	if r.migrating {
		verb, rest, _ := strings.Cut(action, " ")
		r.changed(n, "%s; %s %s", why, cmp.Or(pastTense[verb], "migrate "+verb), rest)
	} else {
		r.Problems = append(r.Problems, at(n, why+`; "keelson migrate" `+action))
	}
}

// discard removes a value as obsolete.
func (r *rewrite) discard(n document.Node, why string) {
	if r.migrating {
		r.drop(n, why)
		return
	}
	r.obsolete(n, why, "removes it")
	n.Remove()
}

// disown removes a flag that is not the model's to set.
func (r *rewrite) disown(flag document.Node, why string) {
	if !r.migrating {
		why = "cannot be set: " + why
	}
	r.discard(flag, why)
}

// drop removes a value whose loss changes nothing.
func (r *rewrite) drop(n document.Node, why string) {
	switch {
	case n.Raw == nil:
	case r.migrating:
		r.changed(n, "removed: %s", why)
	case n.Text() != "" || !n.Blank():
		r.changed(n, "ignored: %s", why)
	}
	n.Remove()
}

// refuse records what neither command can settle.
func (r *rewrite) refuse(n document.Node, why string) {
	r.Problems = append(r.Problems, at(n, why))
	if !r.migrating {
		n.Remove()
	}
}

func (r *rewrite) warn(n document.Node, format string, args ...any) {
	r.Warnings = append(r.Warnings, at(n, fmt.Sprintf(format, args...)))
}
