package extension

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"keelson/agent/input"
)

// A part is something of the user's that takes up room.
type part struct {
	name string
	size int
}

func tooLarge(what string, size, most int, parts []part, remedy string) error {
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.size, a.size) })
	var largest []string
	for _, p := range parts[:min(3, len(parts))] {
		largest = append(largest, fmt.Sprintf("%s (%d)", p.name, p.size))
	}
	return fmt.Errorf("%s would take %d bytes, but Azure allows %d. The largest parts are %s. %s", what, size, most, strings.Join(largest, ", "), remedy)
}

// scriptParts measures what a role adds to the script, beside its config.
func scriptParts(r Request) []part {
	encoded := base64.StdEncoding.EncodedLen
	parts := []part{{"the agent's URL", encoded(r.AgentURL.Size)}}
	if size := len(r.Network.HTTPProxy + r.Network.HTTPSProxy + r.Network.Authorities + strings.Join(r.Network.NoProxy, ",")); size > 0 {
		parts = append(parts, part{"the proxy settings and trusted authorities", encoded(size)})
	}
	for _, h := range slices.Concat(r.Before, r.After) {
		parts = append(parts, part{h.Title, encoded(len(h.Script) + len(h.URL) + len(h.Argument))})
	}
	return parts
}

// configParts measures a config's files one by one, and the rest by its second-level keys.
func configParts(text string) []part {
	var parts []part
	index := map[string]int{}
	eachScalar(text, func(path, key, value string) {
		name := path
		if !strings.HasPrefix(path, "the file ") {
			segments := strings.SplitN(path, ".", 3)
			name = strings.Join(segments[:min(2, len(segments))], ".")
		}
		if _, seen := index[name]; !seen {
			index[name], parts = len(parts), append(parts, part{name: name})
		}
		parts[index[name]].size += base64.StdEncoding.EncodedLen(len(key) + len(value))
	})
	return parts
}

// fieldOf names the place in a config that holds a marker.
func fieldOf(text, marker string) (field string) {
	eachScalar(text, func(path, _, value string) {
		if value == marker {
			field = path
		}
	})
	return field
}

// eachScalar visits a config's values. List items share their list's path,
// except that a file is known by its place on the node.
func eachScalar(text string, visit func(path, key, value string)) {
	var walk func(n *yaml.Node, path, key string)
	walk = func(n *yaml.Node, path, key string) {
		switch {
		case n.Kind == yaml.ScalarNode:
			visit(path, key, n.Value)
		case n.Kind != yaml.MappingNode:
			for _, item := range n.Content {
				walk(item, path, "")
			}
		case path == "files" && len(n.Content) == 4:
			visit("the file "+n.Content[1].Value, "", n.Content[3].Value)
		default:
			for i := 0; i+1 < len(n.Content); i += 2 {
				walk(n.Content[i+1], input.Join(path, n.Content[i].Value), n.Content[i].Value)
			}
		}
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		panic(err) // the text is config.Node.Marshal's
	}
	walk(&document, "", "")
}
