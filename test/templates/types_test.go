package templates

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"keelson/test/armexpand"
)

// word matches values that may be members of an enumeration.
var word = regexp.MustCompile(`^[A-Z][A-Za-z_]*(v[46])?$`)

// checkTypes checks the property names and types of evaluated clusters. The
// checker takes seconds for each template, so it is given one, made of every
// resource that shows a property, a type or an enumeration's value that none
// before it did.
func checkTypes(t *testing.T, clusters ...*cluster) {
	t.Helper()
	var samples []any
	seen := map[string]bool{}
	var consider func(resources []armexpand.Resource)
	consider = func(resources []armexpand.Resource) {
		for _, r := range resources {
			if r.Expanded != nil {
				consider(r.Expanded.Resources)
				continue
			}
			sample, known := parse(r.JSON), len(seen)
			for _, key := range []string{"id", "dependsOn", "scope", "tags"} {
				sample.set(key, nil)
			}
			sample.walk("", func(path string, value any) {
				text, _ := value.(string)
				seen[fmt.Sprintf("%s@%s%s %T %s", r.Type, r.APIVersion, path, value, word.FindString(text))] = true
			})
			if len(seen) == known {
				continue
			}
			sample.set("name", strings.Repeat("parent/", strings.Count(r.Name, "/"))+fmt.Sprint("sample", len(samples)))
			if strings.HasPrefix(r.Type, "Microsoft.KeyVault/") && r.APIVersion > "2023-07-01" {
				// The checker knows no later version, and would pass anything.
				sample.set("apiVersion", "2023-07-01")
			}
			samples = append(samples, sample.value)
		}
	}
	for _, c := range clusters {
		consider(c.Resources)
	}

	dir := t.TempDir()
	pair := armexpand.Pair{Template: filepath.Join(dir, "samples.json"), Parameters: filepath.Join(dir, "none.json")}
	template := object{"$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#", "contentVersion": "1.0.0.0", "resources": samples}
	if err := errors.Join(os.WriteFile(pair.Template, tree{template}.json(), 0o600), os.WriteFile(pair.Parameters, []byte(`{"parameters":{}}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	result := expand(t, armexpand.Options{Types: true}, pair)[0]
	if result.Err() != nil || len(result.Unchecked) > 0 || len(result.Resources) != len(samples) {
		t.Errorf("of %d sample resources, %d were checked: %v\nunchecked: %v", len(samples), len(result.Resources), result.Err(), result.Unchecked)
	}
}

func TestTheTypeCheckFindsAFault(t *testing.T) {
	c := model("misspelt")
	generate(t, c)
	misspelt := strings.Replace(string(c.read(t, "azuredeploy.json")), `"overprovision"`, `"overprovison"`, 1)
	if err := os.WriteFile(c.path("azuredeploy.json"), []byte(misspelt), 0o600); err != nil {
		t.Fatal(err)
	}
	result := expand(t, armexpand.Options{Types: true}, c.pair())[0]
	if len(result.Findings) != 1 || !strings.Contains(result.Findings[0], "overprovison") {
		t.Errorf("findings = %q, want one about the misspelt property", result.Findings)
	}
}
