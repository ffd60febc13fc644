package config

import (
	"fmt"
	"io"
)

const hidden = "(hidden)"

// A Secret is text that must not be seen by accident. It prints, logs and
// encodes to JSON as "(hidden)". Only Reveal and a node config's own YAML give
// the text itself.
type Secret string

// Reveal returns the text.
func (s Secret) Reveal() string { return string(s) }

// Format hides the text from every verb of package fmt.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// MarshalText hides the text from JSON, and so from logs and results.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// MarshalYAML writes the text, as a node config must hold it.
func (s Secret) MarshalYAML() (any, error) { return string(s), nil }
