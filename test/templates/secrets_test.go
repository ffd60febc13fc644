package templates

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"keelson/test/armexpand"
	"keelson/test/fixture"
)

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{16,}={0,2}`)

// unwrapped returns a text followed by everything that base64 hides in it, however deep.
func unwrapped(text string) string {
	all := text
	for _, run := range base64Run.FindAllString(text, -1) {
		if inner, err := base64.StdEncoding.DecodeString(run); err == nil {
			all += "\n" + unwrapped(string(inner))
		}
	}
	return all
}

func TestSecretsTravelOnlyInProtectedSettings(t *testing.T) {
	planted := func(name string) string { return "Planted-1-" + name + "-secret" }
	hooks := object{"preProvision": []object{
		{"name": "inline", "script": "echo " + planted("script"), "parameters": planted("argument")},
		{"name": "fetched", "url": "https://hooks.example/a?sig=" + planted("signature")},
	}}
	plant := func(m tree) {
		windowsPool(m)
		onAll("hooks", hooks)(m)
		with("properties.servicePrincipalProfile.secret", planted("principal"),
			"properties.workerServicePrincipalProfile", object{"clientId": someGUID, "secret": planted("worker")},
			"properties.windowsProfile.adminPassword", planted("password"),
			kc+"httpProxyConfig.httpsProxy", "http://user:"+planted("proxy")+"@proxy.example:3128",
			master+"customFiles", []object{{"dest": "/etc/planted", "data": []byte(planted("file"))}},
		)(m)
	}
	clusters := []*cluster{model("azure", servicePrincipal, plant), model("hub", stackHub, plant)}
	for _, c := range clusters {
		c.agentURL = "https://agents.example/v1?sig=" + planted("agent")
	}
	deploy(t, clusters...)

	for _, c := range clusters {
		var secrets []string
		for name := range strings.FieldsSeq("script argument signature principal worker password proxy file agent") {
			secrets = append(secrets, planted(name))
		}
		parse(c.read(t, "apimodel.json")).at("properties.certificateProfile").walk("", func(path string, value any) {
			if lines := strings.Split(value.(string), "\n"); strings.Contains(path, "Tokens") {
				secrets = append(secrets, lines[0])
			} else if strings.HasSuffix(path, "PrivateKey") && !strings.Contains(path, "kubeConfig") {
				secrets = append(secrets, lines[1])
			}
		})
		same(t, "secrets planted or made", len(secrets), 9+4+2)

		exposed, protected := unwrapped(string(c.read(t, "azuredeploy.json")))+c.output, ""
		for _, r := range c.Resources {
			parse(r.JSON).walk("", func(path string, value any) {
				if text := unwrapped(tree{value}.String()) + "\n"; strings.Contains(path, ".protectedSettings.") || strings.HasSuffix(path, ".adminPassword") {
					protected += text
				} else {
					exposed += path + text
				}
			})
		}
		_, logged := c.first("win").powerShell() // which Windows PowerShell copies to its event log
		exposed += unwrapped(logged)
		for _, output := range c.Outputs {
			exposed += string(output)
		}
		for _, secret := range secrets {
			if !strings.Contains(protected, secret) {
				t.Errorf("%s: %s never reaches a node, so its absence elsewhere shows nothing", c.name, secret)
			}
			for _, form := range fixture.Disguises(secret) {
				if strings.Contains(exposed, form) {
					t.Errorf("%s: %s is exposed, as %s", c.name, secret, form)
				}
			}
		}
		for _, role := range []string{"workers", "win"} {
			m := c.first(role)
			given := unwrapped(m.script() + m.command() + m.publicConfig())
			if strings.Contains(given, planted("principal")) || strings.Contains(given, "PRIVATE KEY") || strings.Contains(given, "listKeys") {
				t.Errorf("%s: %s is given a secret of the masters'", c.name, role)
			}
		}
	}
}

func TestWorkersGetTheMastersLoginOnlyWhereTheyNeedOne(t *testing.T) {
	azure, hub := model("azure", servicePrincipal), model("hub", stackHub)
	deploy(t, azure, hub)
	same(t, "a worker's login on Azure", azure.config(t, "workers").Azure.ServicePrincipal, nil)
	same(t, "a worker's login on Stack Hub", hub.config(t, "workers").Azure.ServicePrincipal.Secret.Reveal(), "some-secret")
	holds(t, "the warning on Stack Hub", hub.output, "workerServicePrincipalProfile")
}

func TestKeyVaultSecretsAreReadByARM(t *testing.T) {
	c := model("vault", servicePrincipal, windowsPool, with(
		"properties.servicePrincipalProfile.secret", nil,
		"properties.servicePrincipalProfile.keyvaultSecretRef", object{"vaultID": theirVault, "secretName": "login", "version": "v1"},
		"properties.certificateProfile", object{"caCertificate": theirVault + "/secrets/ca", "caPrivateKey": theirVault + "/secrets/ca-key/v2"},
	))
	deploy(t, c)
	given := parse(c.read(t, "azuredeploy.parameters.json")).at("parameters")
	same(t, "the reference", given.at("caPrivateKey").value, any(object{"reference": object{"keyVault": object{"id": theirVault}, "secretName": "ca-key", "secretVersion": "v2"}}))
	n := c.config(t, "master")
	same(t, "what the master gets", []string{n.Azure.ServicePrincipal.Secret.Reveal(), n.ControlPlane.CAKey.Reveal(), c.config(t, "win").Cluster.CACertificate},
		[]string{"placeholder.keyVault.login", "placeholder.keyVault.ca-key", "placeholder.keyVault.ca"})

	// A vault may hold PEM, or base64 of it as aks-engine required.
	const pem = "-----BEGIN SOMETHING-----\r\nc29tZXRoaW5n\r\n-----END SOMETHING-----\r\n"
	encoded := base64.StdEncoding.EncodeToString([]byte(pem))
	c.override(t, "caCertificate", pem, "caPrivateKey", encoded[:40]+"\n"+encoded[40:]+"\n")
	evaluate(t, armexpand.Options{}, c)
	n = c.config(t, "master")
	same(t, "certificate and key", []string{n.Cluster.CACertificate, n.ControlPlane.CAKey.Reveal()}, []string{pem, pem})
}

func TestUsersTextStaysText(t *testing.T) {
	tags := object{
		"[key]": "[resourceGroup().id]", "twice": "[[a]]", "open": "[a", "open twice": "[[a", "empty": "[]", "spaced": " [a] ", "padded": "[a] ",
		"quotes": `it's "so"`, "lines": "[a\nb]", "blank": "",
	}
	const password = "[Passw0rd('x')]"
	c := model("text", servicePrincipal, windowsPool, onAll("customVMTags", tags), with(
		"tags", tags, "properties.windowsProfile.adminPassword", password,
		"properties.linuxProfile.ssh.publicKeys", []object{{"keyData": sshKey() + " [it's]"}},
		"properties.servicePrincipalProfile.secret", awkward,
		"properties.workerServicePrincipalProfile", object{"clientId": someGUID, "secret": awkward},
		master+"customFiles", []object{{"dest": "/etc/text", "data": []byte(awkward)}, {"dest": "/etc/bytes", "data": []byte{0, 0xff, 0x81}}},
		kc+"kubeletConfig.--provider-id", "a/__location__/__secret0__/[a]",
	))
	generate(t, c)
	c.override(t, "location", "West US 2")
	evaluate(t, armexpand.Options{ResourceGroup: "Group_(é).1"}, c)

	for _, r := range c.Resources {
		for key, value := range tags {
			if got, ok := r.Tags[key]; r.Location != "" && (!ok || got != value) {
				t.Errorf("%s: the tag %q = %q, want %q", r.Name, key, got, value)
			}
		}
	}
	same(t, "the password", c.first("win").profile.at("osProfile.adminPassword").String(), password)
	same(t, "the key", c.first("master").profile.at("osProfile.linuxConfiguration.ssh.publicKeys.0.keyData").String(), sshKey()+" [it's]")
	for _, role := range []string{"master", "workers", "win"} {
		n := c.config(t, role)
		same(t, role+": secret, flag, group and region", []string{n.Azure.ServicePrincipal.Secret.Reveal(), n.Kubelet.Flags["--provider-id"], n.Azure.ResourceGroup, n.Azure.Location},
			[]string{awkward, "a/__location__/__secret0__/[a]", "Group_(é).1", "westus2"})
	}
	files := c.config(t, "master").Files
	same(t, "the files", []string{files[0].Content.Reveal(), files[1].Content.Reveal()}, []string{awkward, "\x00\xff\x81"})
}
