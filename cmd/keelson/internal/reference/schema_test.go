package reference

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"keelson/cmd/keelson/internal/apimodel"
)

func parse(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestTheSchemaTakesGoodModelsAndFlagsBadOnes(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", parse(t, apimodel.Schema)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	examples, _ := filepath.Glob("../../../../examples/*.json")
	for _, name := range append(examples, "../cluster/testdata/saved-first-release.json") {
		text, err := os.ReadFile(name)
		if err == nil {
			err = schema.Validate(parse(t, string(text)))
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	minimal, _ := os.ReadFile("../../../../examples/minimal.json")
	for extra, valid := range map[string]bool{
		`"OSDiskSizeGB": "64"`:     true,
		`"availabilityZones": 1`:   true,
		`"oauthEnabled": false`:    true,
		`"OSDiskSizeGB": "large"`:  false,
		`"osDiskSize": 64`:         false,
		`"storageProfile": "Tape"`: false,
	} {
		model := strings.Replace(string(minimal), `"masterProfile": {`, `"masterProfile": {`+extra+",", 1)
		if err := schema.Validate(parse(t, model)); (err == nil) != valid {
			t.Errorf("with %s: %v", extra, err)
		}
	}
}
