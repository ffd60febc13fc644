// Package document reads JSON as people write it into a tree that keeps each
// value's text and line, and edits and writes that tree.
package document

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"keelson/agent/input"
)

// The limits on a file, far above what a saved model of 200 pools needs.
const (
	MaxSize   = 2 << 20
	MaxValues = 50_000
	// MaxItems is for one list or object.
	MaxItems = 2000
	MaxDepth = 32
	maxKey   = 2048
)

// Read parses a file.
func Read(name string) (Node, input.Problems) {
	text, err := input.ReadFile(name, MaxSize)
	if err != nil {
		return Node{}, input.Problems{{Message: err.Error()}}
	}
	return Parse(string(text))
}

// Parse reads one JSON object. Beyond JSON it takes only what cannot change a
// value's meaning: #, // and /* */ comments, and a comma after the last item.
// Numbers keep their text, so 1.30 is not 1.3.
func Parse(text string) (Node, input.Problems) {
	p := parser{text: text, line: 1}
	root, err := p.document()
	if err != nil {
		return Node{}, input.Problems{{Message: err.Error()}}
	}
	return Node{Raw: root}, nil
}

type parser struct {
	text            string
	at              int
	line, lineStart int
	values          int
}

const end = -1

func (p *parser) errorf(format string, args ...any) error {
	column := 1 + utf8.RuneCountInString(p.text[p.lineStart:p.at])
	return fmt.Errorf("line %d, column %d: %s", p.line, column, fmt.Sprintf(format, args...))
}

func (p *parser) document() (*yaml.Node, error) {
	switch next, err := p.peek(); {
	case err != nil:
		return nil, err
	case next == end:
		return nil, p.errorf("the file is empty")
	case strings.Contains(p.text, "\x00"):
		return nil, p.errorf("the file holds NUL bytes, as UTF-16 without a byte order mark does: save it as UTF-8")
	case next != '{':
		return nil, p.unexpected("a JSON object, which starts with {")
	}
	root, err := p.value(1)
	if err != nil {
		return nil, err
	}
	if next, err := p.peek(); err != nil {
		return nil, err
	} else if next != end {
		return nil, p.unexpected("nothing after the last }")
	}
	return root, nil
}

// skip moves on by n bytes, counting lines.
func (p *parser) skip(n int) {
	for stop := p.at + n; p.at < stop; p.at++ {
		if c := p.text[p.at]; c == '\n' || c == '\r' && !strings.HasPrefix(p.text[p.at:], "\r\n") {
			p.line, p.lineStart = p.line+1, p.at+1
		}
	}
}

// peek passes white space and comments, and returns the character after them.
func (p *parser) peek() (rune, error) {
	for p.at < len(p.text) {
		rest := p.text[p.at:]
		switch r, size := utf8.DecodeRuneInString(rest); {
		case unicode.IsSpace(r):
			p.skip(size)
		case r == '#' || strings.HasPrefix(rest, "//"):
			length := strings.IndexAny(rest, "\r\n")
			if length < 0 {
				length = len(rest)
			}
			p.skip(length)
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return 0, p.errorf("this comment is never closed with */")
			}
			p.skip(length + 4)
		default:
			return r, nil
		}
	}
	return end, nil
}

// unexpected never quotes a word, which may be a secret that lost its quotes.
func (p *parser) unexpected(want string) error {
	switch r, size := utf8.DecodeRuneInString(p.text[p.at:]); {
	case size == 0:
		return p.errorf("expected %s, but the file ends here", want)
	case strings.ContainsRune("'‘’“”„", r):
		return p.errorf(`expected %s, found %c: JSON's quotes are straight and double (")`, want, r)
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return p.errorf("expected %s, found text outside double quotes", want)
	default:
		return p.errorf("expected %s, found %q", want, r)
	}
}

func (p *parser) value(depth int) (*yaml.Node, error) {
	next, err := p.peek()
	if err != nil {
		return nil, err
	}
	if p.values++; p.values > MaxValues {
		return nil, p.errorf("the file holds more than the limit of %d values", MaxValues)
	}
	switch next {
	case '{':
		return p.collection(yaml.MappingNode, '}', depth)
	case '[':
		return p.collection(yaml.SequenceNode, ']', depth)
	case '"':
		return p.quoted()
	}
	return p.bare()
}

func (p *parser) collection(kind yaml.Kind, closer rune, depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, p.errorf("nested deeper than the limit of %d levels", MaxDepth)
	}
	n := &yaml.Node{Kind: kind, Line: p.line}
	p.at++
	for separated, items := true, 0; ; {
		next, err := p.peek()
		switch {
		case err != nil:
			return nil, err
		case next == closer:
			p.at++
			return n, nil
		case !separated && next == ',':
			p.at++
			separated = true
			continue
		case !separated || next == end:
			return nil, p.unexpected(fmt.Sprintf("a comma, or the %c that closes line %d", closer, n.Line))
		case items == MaxItems:
			return nil, p.errorf("what starts on line %d holds more than the limit of %d items", n.Line, MaxItems)
		case kind == yaml.MappingNode:
			key, err := p.key(next)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, key)
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.Content, separated, items = append(n.Content, item), false, items+1
	}
}

func (p *parser) key(next rune) (*yaml.Node, error) {
	if next != '"' {
		return nil, p.unexpected("a key")
	}
	key, err := p.quoted()
	if err != nil {
		return nil, err
	}
	if len(key.Value) > maxKey {
		return nil, p.errorf("this key is longer than the limit of %d bytes", maxKey)
	}
	if next, err = p.peek(); err != nil {
		return nil, err
	} else if next != ':' {
		return nil, p.unexpected("a colon after the key")
	}
	p.at++
	return key, nil
}

var (
	// escape takes a surrogate only with its partner: encoding/json would turn a lone one into U+FFFD.
	escape = regexp.MustCompile(`^\\(["\\/bfnrt]|u(?i:[0-9a-cef][0-9a-f]{3}|d[0-7][0-9a-f]{2}|d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}))`)
	number = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
)

func (p *parser) quoted() (*yaml.Node, error) {
	start, escaped := p.at, false
	for p.at++; p.at == len(p.text) || p.text[p.at] != '"'; {
		switch {
		case p.at == len(p.text) || p.text[p.at] == '\n' || p.text[p.at] == '\r':
			p.at = start
			return nil, p.errorf(`this text has no closing quote on its line; a line break inside text is written \n`)
		case p.text[p.at] < ' ':
			return nil, p.errorf(`a tab or other control character inside text is written \u%04x`, p.text[p.at])
		case p.text[p.at] == '\\':
			length := len(escape.FindString(p.text[p.at:min(p.at+12, len(p.text))]))
			if length == 0 {
				return nil, p.errorf(`this is not one of JSON's escapes; a backslash itself is written \\`)
			}
			p.at, escaped = p.at+length, true
		default:
			p.at++
		}
	}
	p.at++
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: p.text[start+1 : p.at-1], Line: p.line}
	if escaped {
		if err := json.Unmarshal([]byte(p.text[start:p.at]), &n.Value); err != nil {
			return nil, p.errorf("this text is not valid JSON")
		}
	}
	return n, nil
}

func (p *parser) bare() (*yaml.Node, error) {
	word := p.text[p.at:]
	if i := strings.IndexFunc(word, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",]}#/", r) }); i >= 0 {
		word = word[:i]
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(word), Line: p.line}
	switch {
	case n.Value == "null":
		n.Tag, n.Value = nullTag, ""
	case n.Value == "true" || n.Value == "false":
		n.Tag = "!!bool"
	case number.MatchString(word):
		n.Tag, n.Value = "!!float", word
	default:
		return nil, p.unexpected("a value")
	}
	p.at += len(word)
	return n, nil
}
