package apimodel

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"keelson/agent/input"
	"keelson/cmd/keelson/internal/document"
)

// assignment is one PATH=VALUE. Quotes count only around a whole value, so that
// those inside a password stay.
var assignment = regexp.MustCompile(`(?s)^\s*([^=,]+?)\s*=(?:"(.*?)"|'(.*?)'|([^,]*))(?:,|$)`)

// Set applies aks-engine's --set flags, each "a.b=1,c[0].d=x", to a model's
// document. The field's type decides what a value means.
func Set(root document.Node, flags []string) input.Problems {
	var problems input.Problems
	for _, rest := range flags {
		for previous, quoted := "", true; rest != ""; {
			parts := assignment.FindStringSubmatch(rest)
			if parts != nil && !quoted && !startsPath(parts[1]) {
				problems.Add("--set "+previous, "what follows its comma is not a path of the model; %s", quoteCommas)
				break
			}
			if parts == nil {
				// What is left may be the end of a secret, so it is not shown.
				problems.Add(strings.TrimSpace("--set "+previous), "expected PATH=VALUE; %s", quoteCommas)
				break
			}
			previous, quoted, rest = parts[1], parts[2]+parts[3] != "", rest[len(parts[0]):]
			if !utf8.ValidString(parts[0]) {
				problems.Add("--set "+previous, "is not UTF-8 text, so a model cannot hold it")
			} else if place, err := locate(root, previous); err != nil {
				problems.Add("--set "+previous, "%v", err)
			} else if place.Set(parts[2] + parts[3] + parts[4]); place.Raw != nil {
				place.Raw.Line = 0 // the file is not at fault for this value
			}
		}
	}
	return problems
}

const quoteCommas = `put a value that holds a comma in quotes, as in --set 'PATH="a,b"'`

// oldProfile matches a path into those of aks-engine's profiles that the model's types lack.
var oldProfile = regexp.MustCompile(`(?i)^(extensionProfiles\[|(telemetry|diagnostics|az|hostedMaster)Profile\.)`)

// startsPath tells a path from the rest of a value that held a comma, which may
// be a secret's and so must not be shown as an unknown field.
func startsPath(text string) bool {
	first := text[:strings.IndexAny(text+".", ".[")]
	return isTopLevel(first) || HasKey[Properties](first) || oldProfile.MatchString(text)
}

var pathPart = regexp.MustCompile(`^([^.\[\]]+)(?:\[(\d{1,9})\])?(?:\.(.+))?$`)

// locate follows a path through the document, and through the model's types
// beside it, because the key of a label or a sysctl may itself hold dots.
func locate(root document.Node, path string) (document.Node, error) {
	place, kind := root.Get("properties"), reflect.TypeFor[Properties]()
	if first, _, _ := strings.Cut(path, "."); isTopLevel(first) {
		place, kind = root, reflect.TypeFor[Model]()
	}
	for depth := 0; path != ""; depth++ {
		if place.Text() != "" || place.IsList() {
			return place, fmt.Errorf("%s has no fields; the item of a list is named as in [0]", place.Path)
		}
		isMap := kind != nil && kind.Kind() == reflect.Map
		if isMap && kind.Elem().Kind() == reflect.String {
			return place.Entry(path), nil
		}
		parts := pathPart.FindStringSubmatch(path)
		if parts == nil || depth > document.MaxDepth {
			return place, errors.New("expected a path such as agentPoolProfiles[0].count")
		}
		place, kind, path = place.Get(parts[1]), typeBeneath(kind, parts[1]), parts[3]
		if parts[2] != "" {
			var err error
			if place, err = item(place, parts[2]); err != nil {
				return place, err
			}
			kind = typeBeneath(kind, "")
		}
	}
	return place, nil
}

// item returns a list's item, which may be the one after its last.
func item(list document.Node, digits string) (document.Node, error) {
	if list.Text() != "" && list.Raw.Kind == yaml.ScalarNode || list.IsObject() {
		return list, fmt.Errorf("%s is not a list", list.Path)
	}
	index, _ := strconv.Atoi(digits)
	count := 0
	for child := range list.Children() {
		if count == index {
			return child, nil
		}
		count++
	}
	if index > count {
		return list, fmt.Errorf("the next item of %s is [%d]", list.Path, count)
	}
	return list.Append(), nil
}

// typeBeneath returns the type of a field or an item, or nil if it is unknown.
func typeBeneath(t reflect.Type, key string) reflect.Type {
	var found reflect.Type
	switch {
	case t == nil:
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		found = t.Elem()
	case t.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if strings.EqualFold(keyOf(field), key) {
				found = field.Type
			}
		}
	}
	if found != nil && found.Kind() == reflect.Pointer {
		return found.Elem()
	}
	return found
}
