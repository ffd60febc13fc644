package document

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"keelson/agent/input"
)

const (
	textTag = "!!str"
	nullTag = "!!null"
)

// A Node is a place in a document, which may hold nothing. Reading beneath
// nothing gives nothing, and writing there makes the objects on the way.
type Node struct {
	Raw  *yaml.Node // nil if the place is empty
	Path string
	Key  string // the last part of Path, for a member of an object

	parent *Node
}

// Get goes down through keys, which match in any case.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		n = n.member(key, strings.EqualFold)
	}
	return n
}

// Entry goes down one key that must match exactly, as a label's or a flag's does.
func (n Node) Entry(key string) Node {
	return n.member(key, func(a, b string) bool { return a == b })
}

// Has reports whether an object has a key, in any case.
func (n Node) Has(key string) bool { return n.find(key, strings.EqualFold) != nil }

func (n Node) member(key string, same func(a, b string) bool) Node {
	return Node{Raw: n.find(key, same), Path: input.Join(n.Path, key), Key: key, parent: &n}
}

func (n Node) find(key string, same func(a, b string) bool) *yaml.Node {
	for i := 0; n.IsObject() && i < len(n.Raw.Content); i += 2 {
		if same(n.Raw.Content[i].Value, key) {
			return n.Raw.Content[i+1]
		}
	}
	return nil
}

// Children yields an object's members or a list's items, as they were when it
// was called, so the loop may remove them.
func (n Node) Children() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if n.Raw == nil {
			return
		}
		content := slices.Clone(n.Raw.Content)
		for i, raw := range content {
			child := Node{Raw: raw, parent: &n}
			switch {
			case !n.IsObject():
				child.Path = n.Path + "[" + strconv.Itoa(i) + "]"
			case i%2 == 0:
				continue
			default:
				child.Key = content[i-1].Value
				child.Path = input.Join(n.Path, child.Key)
			}
			if !yield(child) {
				return
			}
		}
	}
}

// IsObject reports whether the place holds keys with values.
func (n Node) IsObject() bool { return n.Raw != nil && n.Raw.Kind == yaml.MappingNode }

// IsList reports whether the place holds a list.
func (n Node) IsList() bool { return n.Raw != nil && n.Raw.Kind == yaml.SequenceNode }

// Text returns a single value's text without the space around it, or "".
func (n Node) Text() string {
	if n.Raw == nil {
		return ""
	}
	return strings.TrimSpace(n.Raw.Value)
}

// Is reports whether the value is one of some words, in any case.
func (n Node) Is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(n.Text(), word) })
}

// Blank reports whether the place holds nothing but null, "", false and 0:
// what aks-engine saved for fields that nobody had set.
func (n Node) Blank() bool {
	if n.Raw == nil {
		return true
	}
	for i, raw := range n.Raw.Content {
		if (n.IsList() || i%2 == 1) && !(Node{Raw: raw}).Blank() {
			return false
		}
	}
	return n.Is("", "false", "0")
}

// Empty reports whether the place holds null, {} or [].
func (n Node) Empty() bool {
	return n.Raw != nil && len(n.Raw.Content) == 0 && (n.Raw.Kind != yaml.ScalarNode || n.Raw.Tag == nullTag)
}

// Line is the value's line in the file, or 0.
func (n Node) Line() int {
	if n.Raw == nil {
		return 0
	}
	return n.Raw.Line
}

// Set puts text in the place.
func (n Node) Set(text string) { n.Put(&yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: text}) }

// Put puts a value in the place, and returns the place. It does nothing where
// the way is blocked by a value of another shape, which binding then reports.
func (n Node) Put(value *yaml.Node) Node {
	if n.Raw != nil {
		line := n.Raw.Line
		*n.Raw = *value
		n.Raw.Line = line
		return n
	}
	if parent := n.parent.shaped(yaml.MappingNode); parent.IsObject() {
		parent.Raw.Content = append(parent.Raw.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: n.Key}, value)
		n.Raw = value
	}
	return n
}

// Append adds a null to the list in the place, and returns its place.
func (n Node) Append() Node {
	list := n.shaped(yaml.SequenceNode)
	item := Node{Raw: &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}, parent: &list}
	if list.IsList() {
		item.Path = n.Path + "[" + strconv.Itoa(len(list.Raw.Content)) + "]"
		list.Raw.Content = append(list.Raw.Content, item.Raw)
	}
	return item
}

// shaped returns the place, with an empty object or list in it if it held nothing.
func (n Node) shaped(kind yaml.Kind) Node {
	if n.Raw == nil {
		// Another write may have filled the place since this Node was made.
		n.Raw = n.parent.shaped(yaml.MappingNode).Get(n.Key).Raw
	}
	if n.Raw == nil || n.Raw.Kind == yaml.ScalarNode && n.Raw.Value == "" {
		return n.Put(&yaml.Node{Kind: kind})
	}
	return n
}

// Rename gives a member of an object another key.
func (n Node) Rename(key string) {
	n.parent.Raw.Content[slices.Index(n.parent.Raw.Content, n.Raw)-1].Value = key
}

// Remove takes the value, with its key, out of the document.
func (n Node) Remove() {
	if n.Raw == nil {
		return
	}
	parent := n.parent.Raw
	if i := slices.Index(parent.Content, n.Raw); i >= 0 && parent.Kind == yaml.MappingNode {
		parent.Content = slices.Delete(parent.Content, i-1, i+1)
	} else if i >= 0 {
		parent.Content = slices.Delete(parent.Content, i, i+1)
	}
}

// Bind fills a struct by its JSON keys, in any case. A member whose value is ""
// counts as left out, as it does for aks-engine, whose examples are full of them.
func (n Node) Bind(out any) input.Problems {
	unsetBlanks(n.Raw)
	return input.Binder{Tag: "json", FoldCase: true}.Bind(n.Raw, out)
}

func unsetBlanks(n *yaml.Node) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 && child.Kind == yaml.ScalarNode && child.Value == "" {
			child.Tag = nullTag
		}
		unsetBlanks(child)
	}
}
