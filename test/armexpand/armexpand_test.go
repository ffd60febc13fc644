package armexpand

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
	if errors.Is(err, ErrUnavailable) && os.Getenv("CI") != "true" {
		t.Skip(err)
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
