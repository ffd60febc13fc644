package templates

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"keelson/test/armexpand"
)

// corpus holds aks-engine's own examples, which are not part of this project.
const corpus = "../../../shared/apimodels/azurestack"

var placeholders = strings.NewReplacer("<SUB_ID>", subscription, "SUB_ID", subscription, "<RG_NAME>", "theirs", "<KV_NAME>", "vault", "<NAME>", "secret")

var blank = regexp.MustCompile(`"(\w+)"\s*:\s*"(|<>|pubKeyData|ssh-rsa PUBLICKEY[^"]*|cert_\w+)"`)

// fillBlanks puts a value wherever an example leaves one for its reader to give.
func fillBlanks(text []byte) []byte {
	values := map[string]string{
		"dnsprefix": "example", "keydata": sshKey(), "publickey": sshKey(), "secret": "some-secret", "adminpassword": "Some-Passw0rd",
		"clientid": someGUID, "objectid": someGUID, "clientappid": someGUID, "serverappid": someGUID, "tenantid": someGUID,
		"location": "local", "portalurl": "https://portal.local.stamp.example",
		"id": theirVault, "certificateurl": "https://vault.vault.azure.net/secrets/certificate/1",
	}
	m := parse(blank.ReplaceAllFunc([]byte(placeholders.Replace(string(text))), func(member []byte) []byte {
		key := string(blank.FindSubmatch(member)[1])
		return []byte(`"` + key + `": "` + values[strings.ToLower(key)] + `"`)
	}))
	if !m.at(master + "dnsPrefix").exists() {
		m.set(master+"dnsPrefix", values["dnsprefix"])
	}
	return m.json()
}

func TestAKSEnginesExamples(t *testing.T) {
	if _, err := os.Stat(corpus); err != nil {
		t.Skipf("aks-engine's examples are not at %s", corpus)
	}
	var all, generated []*cluster
	err := fs.WalkDir(os.DirFS(corpus), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".json" {
			return err
		}
		text, err := os.ReadFile(filepath.Join(corpus, name))
		if strings.Contains(string(text), `"vlabs"`) {
			all = append(all, &cluster{name: name, model: fillBlanks(text), migrate: true})
		}
		return err
	})
	if err != nil || len(all) != 131 {
		t.Fatalf("found %d examples, want 131: %v", len(all), err)
	}

	generate(t, all...)
	for _, c := range all {
		switch {
		case c.exit == 0:
			generated = append(generated, c)
		case c.refusedByName():
			t.Logf("%s is refused:\n%s", c.name, c.output)
		default:
			t.Errorf("%s is refused without naming a field:\n%s", c.name, c.output)
		}
	}
	if t.Logf("%d of %d generate", len(generated), len(all)); len(generated) < 120 {
		t.Error("want at least 120")
	}
	evaluate(t, armexpand.Options{}, generated...)
	checkTypes(t, generated...)
}

func TestAModelFrom2018MigratesAndGenerates(t *testing.T) {
	c := &cluster{name: "2018", model: report("2018")}
	if generate(t, c); c.exit != 2 || !strings.Contains(c.output, "keelson migrate") {
		t.Fatalf("exit %d, want a refusal that points to migrate:\n%s", c.exit, c.output)
	}
	c.migrate = true
	deploy(t, c)
	checkTypes(t, c)
	n := c.config(t, "master")
	same(t, "the network plugin", n.Network.Plugin, "azure")
	same(t, "removed flags", n.ControlPlane.APIServerFlags["--admission-control"]+n.Kubelet.Flags["--allow-privileged"], "")
	holds(t, "the Windows subnet", c.first("winpool").nic.at("ipConfigurations.0.properties.subnet.id").String(), "/subnets/nodes")
}
