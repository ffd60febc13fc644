package templates

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A tree is JSON of any shape. Tests read templates through it rather than
// through the generator's own types, which would share the generator's mistakes.
type tree struct{ value any }

func parse(text []byte) tree {
	var t tree
	if err := json.Unmarshal(text, &t.value); err != nil {
		panic(err)
	}
	return t
}

// at follows keys and indexes with dots between them. What is missing is an empty tree.
func (t tree) at(path string) tree {
	for step := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(step); err == nil && i < len(t.list()) {
			t = t.list()[i]
		} else {
			object, _ := t.value.(map[string]any)
			t = tree{object[step]}
		}
	}
	return t
}

func (t tree) exists() bool { return t.value != nil }

func (t tree) String() string {
	if !t.exists() {
		return ""
	}
	return fmt.Sprint(t.value)
}

func (t tree) list() []tree {
	var items []tree
	values, _ := t.value.([]any)
	for _, value := range values {
		items = append(items, tree{value})
	}
	return items
}

// each returns what a path leads to in each item of a list.
func (t tree) each(path string) []string {
	var texts []string
	for _, item := range t.list() {
		texts = append(texts, item.at(path).String())
	}
	return texts
}

// walk visits every scalar. Its path has the keys alone, without indexes.
func (t tree) walk(path string, visit func(path string, value any)) {
	switch value := t.value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			tree{value[key]}.walk(path+"."+key, visit)
		}
	case []any:
		for _, item := range value {
			tree{item}.walk(path, visit)
		}
	default:
		visit(path, value)
	}
}

// set writes a value, making the objects on the way. A nil value deletes.
func (t tree) set(path string, value any) {
	parent, key := t, path
	if i := strings.LastIndex(path, "."); i >= 0 {
		if key = path[i+1:]; !t.at(path[:i]).exists() {
			t.set(path[:i], object{})
		}
		parent = t.at(path[:i])
	}
	if members := parent.value.(object); value == nil {
		delete(members, key)
	} else {
		members[key] = parse(tree{value}.json()).value
	}
}

func (t tree) json() []byte {
	text, err := json.Marshal(t.value)
	if err != nil {
		panic(err)
	}
	return text
}

type object = map[string]any
