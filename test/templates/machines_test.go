package templates

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"keelson/agent/config"
	"keelson/test/armexpand"
)

// A machine is a VM or a scale set, seen the same way.
type machine struct {
	armexpand.Resource
	// role is "master" or the pool, and "" for a jumpbox.
	role                    string
	profile, nic, extension tree
}

func (c *cluster) machines() []machine {
	var all []machine
	for _, r := range c.Resources {
		m := machine{Resource: r, role: r.Tags["poolName"]}
		switch r.Type {
		case scaleSetType:
			m.profile = parse(r.Properties).at("virtualMachineProfile")
			m.nic = m.profile.at("networkProfile.networkInterfaceConfigurations.0.properties")
			m.extension = m.profile.at("extensionProfile.extensions.0.properties")
		case vmType:
			m.profile = parse(r.Properties)
			m.nic = c.find(m.profile.at("networkProfile.networkInterfaces.0.id").String()).at("properties")
			m.extension = c.find(r.ID + "/extensions/keelson").at("properties")
		default:
			continue
		}
		all = append(all, m)
	}
	return all
}

// first returns a role's first machine.
func (c *cluster) first(role string) machine {
	for _, m := range c.machines() {
		if m.role == role {
			return m
		}
	}
	panic(c.name + " has no machine of the role " + role)
}

func (m machine) windows() bool { return m.profile.at("osProfile.windowsConfiguration").exists() }

func decode(encoded string) string {
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func (m machine) script() string { return decode(m.extension.at("protectedSettings.script").String()) }
func (m machine) command() string {
	return m.extension.at("protectedSettings.commandToExecute").String()
}
func (m machine) customData() string {
	return decode(m.profile.at("osProfile.customData").String())
}

func (m machine) publicConfig() string {
	return decode(m.extension.at("settings.keelson.config").String())
}

// windowsCommand is all that cmd.exe may be given: one variable of base64, and one quoted script.
var windowsCommand = regexp.MustCompile(`^set KEELSON_SECRETS=([A-Za-z0-9+/=,]+)&&powershell\.exe [-\w ]+ "([^"%\r\n]+)"$`)

// powerShell returns the words of the command's variable, and the script.
func (m machine) powerShell() (words []string, script string) {
	parts := windowsCommand.FindStringSubmatch(m.command())
	if parts == nil {
		return nil, ""
	}
	return strings.Split(parts[1], ","), parts[2]
}

var replacement = regexp.MustCompile(`\$config\.Replace\('([^']*)',\$secret\[(\d+)\]\)`)

// config returns the node config that the machine's extension would write. The
// tests that run the scripts show that they do.
func (m machine) config() (*config.Node, error) {
	text := m.publicConfig()
	words, script := m.powerShell()
	for _, r := range replacement.FindAllStringSubmatch(script, -1) {
		i, _ := strconv.Atoi(r[2])
		text = strings.ReplaceAll(text, r[1], words[i])
	}
	if !m.windows() {
		_, rest, _ := strings.Cut(m.script(), "<<'END_OF_CONFIG'\n")
		encoded, _, _ := strings.Cut(rest, "\n")
		text = decode(encoded)
	}
	// The engine's stand-in for a Key Vault secret is no base64, as a real one is.
	text = vaultPlaceholder.ReplaceAllString(text, "$1")
	n, err := config.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the node config of %s: %w", m.Name, err)
	}
	return n, nil
}

var vaultPlaceholder = regexp.MustCompile(`!!binary (placeholder\.keyVault\.)`)

func (c *cluster) config(t *testing.T, role string) *config.Node {
	t.Helper()
	n, err := c.first(role).config()
	if err != nil {
		t.Fatal(err)
	}
	return n
}
