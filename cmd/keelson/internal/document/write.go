package document

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// Encode returns a value as indented JSON, with <, > and & as they are.
func Encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		panic(err) // callers pass only types that encode
	}
	return text.Bytes()
}

// MarshalJSON writes the value with its keys in their order and its numbers in their text.
func (n Node) MarshalJSON() ([]byte, error) { return appendJSON(nil, n.Raw), nil }

func appendJSON(text []byte, n *yaml.Node) []byte {
	switch {
	case n.Kind == yaml.MappingNode:
		return append(appendItems(append(text, '{'), n.Content, ",:"), '}')
	case n.Kind == yaml.SequenceNode:
		return append(appendItems(append(text, '['), n.Content, ",,"), ']')
	case n.Tag == nullTag:
		return append(text, "null"...)
	case n.Tag == textTag:
		return append(text, Encode(n.Value)...)
	}
	return append(text, n.Value...)
}

// appendItems writes the first separator before even items, and the second before odd ones.
func appendItems(text []byte, items []*yaml.Node, separators string) []byte {
	for i, item := range items {
		if i > 0 {
			text = append(text, separators[i%2])
		}
		text = appendJSON(text, item)
	}
	return text
}
