package armexpand

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keelson/test/fixture"
)

func TestAFailedTemplateDoesNotHideTheOthers(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out ARM's engine")
	}
	dir := t.TempDir()
	write := func(name, text string) string {
		name = filepath.Join(dir, name)
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	pair := func(file, name string) Pair {
		return Pair{write(file, `{"$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#", "contentVersion": "1.0.0.0",
			"resources": [{"type": "Microsoft.Network/routeTables", "apiVersion": "2024-01-01", "location": "[resourceGroup().location]", "name": "`+name+`"}]}`),
			write("none.json", `{"parameters": {}}`)}
	}
	results, err := Run(t.Context(), Options{Location: "eastus", ResourceGroup: "mine"}, pair("bad.json", "[variables('subnet')]"), pair("good.json", "[resourceGroup().name]"))
	if errors.Is(err, ErrUnavailable) {
		fixture.Skip(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	if err := results[0].Err(); err == nil || !strings.Contains(err.Error(), "'subnet' is not found") {
		t.Errorf("the bad template gave %v, want ARM's message", err)
	}
	if tables := results[1].OfType("microsoft.network/routetables"); results[1].Err() != nil || len(tables) != 1 || tables[0].Name != "mine" || tables[0].Location != "eastus" {
		t.Errorf("the good template gave %+v", results[1])
	}
}

func TestAnEngineThatCannotStartLeavesNoFiles(t *testing.T) {
	for name, path := range map[string]string{"without bash": t.TempDir(), "when it is not started": os.Getenv("PATH")} {
		t.Setenv("PATH", path)
		engine := Engine{Dir: t.TempDir(), Start: func(*exec.Cmd) error { return ErrUnavailable }}
		_, err := engine.Expand(Request{})
		if left := fixture.Must(os.ReadDir(engine.Dir)); !errors.Is(err, ErrUnavailable) || len(left) > 0 {
			t.Errorf("%s: error = %v, and %v is left", name, err, left)
		}
	}
}
