//go:build linux

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/test/fixture"
)

var (
	mark         = regexp.MustCompile(`Planted\d+[A-Za-z0-9]{6,}`)
	tokenPattern = regexp.MustCompile(`^[a-z0-9]{6}\.([a-z0-9]{16})$`)
)

// planted has the secrets of models and configs. It finds them by their type, so a new
// secret field fails the test until something is planted in it.
type planted struct {
	t *testing.T
	// fields has each secret field, and whether one has held something to look for.
	fields map[string]bool
	// needles has the field that each secret came from.
	needles map[string]string
	// model has the model's struct types, which a test outside cmd/keelson can only read.
	model map[string]*ast.StructType
}

func newPlanted(t *testing.T) *planted {
	p := &planted{t, map[string]bool{}, map[string]string{}, map[string]*ast.StructType{}}
	for _, name := range fixture.Must(filepath.Glob("../../cmd/keelson/internal/apimodel/*.go")) {
		ast.Inspect(fixture.Must(parser.ParseFile(token.NewFileSet(), name, nil, 0)), func(node ast.Node) bool {
			if spec, is := node.(*ast.TypeSpec); is {
				if structure, is := spec.Type.(*ast.StructType); is {
					p.model[spec.Name.Name] = structure
				}
			}
			return true
		})
	}
	return p
}

// add notes a field and the telling parts of its value.
func (p *planted) add(field, value string) {
	decoded, _ := base64.StdEncoding.DecodeString(value)
	needles := mark.FindAllString(value+" "+string(decoded), -1)
	lines := strings.Split(value, "\n")
	switch token := tokenPattern.FindStringSubmatch(value); {
	case needles != nil:
	case token != nil:
		needles = token[1:]
	case strings.HasPrefix(value, "-----BEGIN") && len(lines) > 10: // RSA, whose first lines are public
		needles = []string{lines[len(lines)-4]}
	case strings.HasPrefix(value, "-----BEGIN"):
		needles = []string{lines[1][32:]}
	case len(value) >= 12 && len(lines) == 1:
		needles = []string{value}
	}
	p.fields[field] = p.fields[field] || needles != nil
	for _, needle := range needles {
		p.needles[needle] = field
	}
}

func (p *planted) addModel(text []byte) {
	var document any
	must(p.t, json.Unmarshal(text, &document))
	p.walkModel(ast.NewIdent("Model"), document, "")
}

func (p *planted) walkModel(kind ast.Expr, value any, field string) {
	object, _ := value.(map[string]any)
	list, _ := value.([]any)
	switch kind := kind.(type) {
	case *ast.StarExpr:
		p.walkModel(kind.X, value, field)
	case *ast.ArrayType:
		for _, item := range append(list, nil) {
			p.walkModel(kind.Elt, item, field)
		}
	case *ast.MapType:
		for _, item := range append(slices.Collect(maps.Values(object)), nil) {
			p.walkModel(kind.Value, item, field)
		}
	case *ast.Ident:
		if text, _ := value.(string); kind.Name == "Secret" {
			p.add(field, text)
		} else if structure := p.model[kind.Name]; structure != nil {
			for _, f := range structure.Fields.List {
				inner, key := value, types.ExprString(f.Type)
				if f.Tag != nil {
					key, _, _ = strings.Cut(reflect.StructTag(strings.Trim(f.Tag.Value, "`")).Get("json"), ",")
					inner = object[key]
				}
				if f.Tag != nil || f.Names == nil {
					p.walkModel(f.Type, inner, "model "+kind.Name+"."+key)
				}
			}
		}
	}
}

func (p *planted) addConfig(n *config.Node) { p.walkConfig(reflect.ValueOf(n), "") }

func (p *planted) walkConfig(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		p.walkConfig(reflect.Zero(v.Type().Elem()), field)
		if v.Kind() != reflect.Pointer {
			for _, item := range v.Seq2() {
				p.walkConfig(item, field)
			}
		} else if !v.IsNil() {
			p.walkConfig(v.Elem(), field)
		}
	case reflect.Struct:
		for f, inner := range v.Fields() {
			if f.IsExported() {
				p.walkConfig(inner, "config "+v.Type().Name()+"."+f.Name)
			}
		}
	case reflect.String:
		if v.Type() == reflect.TypeFor[config.Secret]() {
			p.add(field, v.String())
		}
	}
}

// wantAllFields checks that every secret field has held something.
func (p *planted) wantAllFields() {
	for field, held := range p.fields {
		if !held {
			p.t.Errorf("nothing is planted in the %s: add it to testdata/planted.json", field)
		}
	}
	p.t.Logf("%d secrets in %d fields", len(p.needles), len(p.fields))
}

// found returns the secrets in a text, plain or encoded, each with the text around it.
func (p *planted) found(text string) (all []string) {
	for needle, field := range p.needles {
		forms := fixture.Disguises(needle)
		if i := slices.IndexFunc(forms, func(form string) bool { return strings.Contains(text, form) }); i >= 0 {
			at := strings.Index(text, forms[i])
			all = append(all, field+": "+text[max(at-300, 0):min(at+100, len(text))])
		}
	}
	return all
}
