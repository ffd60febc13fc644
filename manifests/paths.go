package manifests

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"keelson/agent/plan"
	"keelson/agent/windows"
)

// Paths are found in the rendered flags and files, not declared beside them, so
// that none can be forgotten.
var (
	// These flags name no file, whatever their names or values suggest.
	notAPath = regexp.MustCompile(`cgroup|-prefix$|-paths$|-overrides$|-origins$|-directives$|^--runtime-config$`)
	// The values of these others are files even if they do not start with a slash.
	alwaysAPath = regexp.MustCompile(`(-file|-dir|-path|config)$`)
	// The component makes what these flags name.
	outputFlags = map[string][]string{APIServer: {"--audit-log-path", "--debug-socket-path"}}
	// These keys of a config file hold files.
	pathKey = regexp.MustCompile(`(?i)(file|path|dir|conf|^kubeconfig|endpoint|binaryname|certificate|authority|key)s?$`)
)

// Paths returns the files, folders and sockets that the flags name.
func (c Command) Paths() []plan.Ref {
	var refs []plan.Ref
	for _, flag := range slices.Sorted(maps.Keys(c.Flags)) {
		if notAPath.MatchString(flag) {
			continue
		}
		values := c.Flags[flag]
		if flag == "--tls-sni-cert-key" {
			values, _, _ = strings.Cut(values, ":") // the host names follow
		}
		for value := range strings.SplitSeq(values, ",") {
			name, absolute := asPath(value, c.onWindows)
			if absolute || value != "" && value != "-" && alwaysAPath.MatchString(flag) {
				refs = append(refs, plan.Ref{Path: name, By: c.Component + " " + flag, Field: c.fields[flag], Output: slices.Contains(outputFlags[c.Component], flag)})
			}
		}
	}
	return refs
}

func asPath(value string, onWindows bool) (name string, absolute bool) {
	if onWindows {
		return windows.PlanPath(value)
	}
	name = path.Clean(strings.TrimPrefix(value, "unix://"))
	return name, path.IsAbs(name)
}

// PathsIn returns the files, folders and sockets that a config file names. A file
// that is not TOML, YAML or JSON names none.
func PathsIn(file string, content []byte) []plan.Ref { return pathsIn(file, content, false) }

// PathsIn is that function for a file of this node, whose system says how paths are written.
func (n Node) PathsIn(file string, content []byte) []plan.Ref {
	return pathsIn(file, content, n.OnWindows())
}

func pathsIn(file string, content []byte, onWindows bool) []plan.Ref {
	decode := yaml.Unmarshal
	if path.Ext(file) == ".toml" {
		decode = toml.Unmarshal
	} else if json.Valid(content) {
		decode = json.Unmarshal // it is several times quicker
	}
	var tree Document
	if decode(content, &tree) != nil {
		return nil
	}
	var refs []plan.Ref
	var walk func(key string, value any)
	walk = func(key string, value any) {
		switch value := value.(type) {
		case string:
			if name, absolute := asPath(value, onWindows); absolute && pathKey.MatchString(key) {
				refs = append(refs, plan.Ref{Path: name, By: key + " in " + file})
			}
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case Document:
			for _, inner := range slices.Sorted(maps.Keys(value)) {
				if inner != "anonymous" { // the paths beneath it are URLs'
					walk(inner, value[inner])
				}
			}
		}
	}
	walk("", tree)
	return refs
}
