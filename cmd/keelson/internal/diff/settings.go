package diff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"keelson/agent/config"
	"keelson/agent/input"
	"keelson/cmd/keelson/internal/apimodel"
)

// A Change is one setting that differs. From is nil for a new one, and To for one that is gone.
type Change struct {
	Name string  `json:"name"`
	From *string `json:"from,omitempty"`
	To   *string `json:"to,omitempty"`
}

// settings are a value's leaves, by path.
type settings map[string]setting

type setting struct {
	text   string
	secret bool
	list   bool // text is items with separator between them
}

const separator = ", "

// beside shortens a long list to the items that the other side lacks, or the first few of them.
func (s setting) beside(other setting) setting {
	const most = 5
	all := strings.Split(s.text, separator)
	if !s.list || len(all) <= most {
		return s
	}
	common := map[string]bool{}
	for item := range strings.SplitSeq(other.text, separator) {
		common[item] = true
	}
	own := slices.DeleteFunc(slices.Clone(all), func(item string) bool { return common[item] })
	own = own[:min(len(own), most)]
	s.text = strings.Join(append(own, fmt.Sprintf("(%d more)", len(all)-len(own))), separator)
	return s
}

func (s setting) shown() *string {
	switch {
	case s.secret:
		return new(fmt.Sprint(config.Secret(s.text)))
	case strings.Contains(s.text, "\n"):
		return new(fmt.Sprintf("(%d lines)", strings.Count(strings.TrimSpace(s.text), "\n")+1))
	}
	return &s.text
}

func compare(from, to settings) []Change {
	var changes []Change
	for _, name := range keysOfBoth(from, to) {
		a, inFrom := from[name]
		b, inTo := to[name]
		change := Change{Name: name}
		if inFrom {
			change.From = a.beside(b).shown()
		}
		if inTo {
			change.To = b.beside(a).shown()
		}
		if inFrom != inTo || a != b {
			changes = append(changes, change)
		}
	}
	return changes
}

// flatten walks the Go value rather than its encoding, because only the types say what is secret.
func flatten(value any, tag string) settings {
	s := settings{}
	s.add("", reflect.ValueOf(value), tag)
	return s
}

func (s settings) add(path string, v reflect.Value, tag string) {
	if v = reflect.Indirect(v); !v.IsValid() {
		return
	}
	switch value := v.Interface().(type) {
	case apimodel.Secret, config.Secret:
		s[path] = setting{text: v.String(), secret: true}
		return
	case fmt.Stringer:
		s[path] = setting{text: value.String()}
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get(tag), ",")
			if key == "properties" {
				key = "" // as in the paths of --set
			}
			if !value.IsZero() {
				s.add(strings.TrimSuffix(input.Join(path, key), "."), value, tag)
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			s.add(input.Join(path, key.String()), value, tag)
		}
	case reflect.Slice:
		s.addList(path, v, tag)
	default:
		s[path] = setting{text: fmt.Sprint(v)}
	}
}

// addList names an item by its Name if it has one, so that removing one item does not move the rest.
func (s settings) addList(path string, list reflect.Value, tag string) {
	var texts []string
	for i := range list.Len() {
		item, label := list.Index(i), fmt.Sprint(i)
		if _, isText := reflect.TypeAssert[fmt.Stringer](item); isText || item.Kind() != reflect.Struct {
			texts = append(texts, fmt.Sprint(item.Interface()))
			continue
		}
		if name := item.FieldByName("Name"); name.IsValid() && !s.has(path+"["+name.String()+"].name") {
			label = name.String()
		}
		s.add(path+"["+label+"]", item, tag)
	}
	if texts != nil {
		s[path] = setting{text: strings.Join(texts, separator), list: true}
	}
}

func (s settings) has(path string) bool {
	_, found := s[path]
	return found
}

func (s settings) without(prefixes ...string) settings {
	maps.DeleteFunc(s, func(path string, _ setting) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
	return s
}
