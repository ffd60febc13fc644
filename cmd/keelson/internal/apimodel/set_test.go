package apimodel

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"keelson/cmd/keelson/internal/document"
)

func TestSet(t *testing.T) {
	const model = `{"properties":{"masterProfile":{"dnsPrefix":"a"},"agentPoolProfiles":[{"name":"p"}]}}`
	for flag, want := range map[string]string{
		"masterProfile.DNSPREFIX=x":                                `"masterProfile":{"dnsPrefix":"x"}`,
		"properties.masterProfile.dnsPrefix=x, location=eastus":    `{"dnsPrefix":"x"},"agentPoolProfiles":[{"name":"p"}]},"location":"eastus"`,
		"agentPoolProfiles[0].count=3,agentPoolProfiles[1].name=q": `[{"name":"p","count":"3"},{"name":"q"}]`,
		"masterProfile.subjectAltNames[0]=a.b":                     `"subjectAltNames":["a.b"]`,
		"masterProfile.customNodeLabels.a.example/Role=x":          `"customNodeLabels":{"a.example/Role":"x"}`,
		`servicePrincipalProfile.secret="a,b=c",location=x`:        `"secret":"a,b=c"`,
		`servicePrincipalProfile.secret='say "hi", ok'`:            `"secret":"say \"hi\", ok"`,
		`servicePrincipalProfile.secret=it's= 007 `:                `"secret":"it's= 007 "`,
		"servicePrincipalProfile.secret=abc,hunter2":               "put a value that holds a comma in quotes",
		"servicePrincipalProfile.secret=\xff":                      "is not UTF-8",
		"agentPoolProfiles[2].name=q":                              "the next item of properties.agentPoolProfiles is [1]",
		"agentPoolProfiles.name=q":                                 "named as in [0]",
		"masterProfile.dnsPrefix.x=1":                              "has no fields",
		"masterProfile[0].count=1":                                 "is not a list",
		"masterProfile..count=1":                                   "expected a path",
	} {
		root, _ := document.Parse(model)
		got := Set(root, []string{flag}).Error()
		if got == "" {
			text, _ := json.Marshal(root)
			got = string(text)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("--set %s gave\n%s\nwant %s", flag, got, want)
		}
	}
}

func TestZonesReadFromEveryForm(t *testing.T) {
	for form, want := range map[string]string{`1`: "[1]", `"1"`: "[1]", `[1, "2"]`: "[1 2]", `"1, 2"`: "[1 2]", `[]`: "[]"} {
		root, _ := document.Parse(`{"properties": {"masterProfile": {"availabilityZones": ` + form + `}}}`)
		if m, problems := Bind(root); problems != nil || fmt.Sprint(m.Master.Zones) != want {
			t.Errorf("%s gave %v (%v), want %s", form, m.Master.Zones, problems, want)
		}
	}
}

func TestSecretsPrintHiddenButAreSaved(t *testing.T) {
	p := ServicePrincipal{Secret: "hunter2"}
	if printed := fmt.Sprintf("%v %+v %#v %q", p, p, p, p.Secret); strings.Contains(printed, "hunter2") {
		t.Errorf("printed as %s", printed)
	}
	if saved := string(document.Encode(p)); !strings.Contains(saved, "hunter2") {
		t.Errorf("saved as %s", saved)
	}
}
