package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Entra lets people sign in to the API with Microsoft Entra.
type Entra struct {
	// ServerAppID is the application that stands for the API server.
	ServerAppID string `yaml:"serverAppID"`
	// TenantID is the directory; azure.tenantID unless set.
	TenantID string `yaml:"tenantID,omitempty"`
	// AdminGroupID is a group whose members administer the cluster.
	AdminGroupID string `yaml:"adminGroupID,omitempty"`
}

// CanonicalFlag spells a flag as the components do: they read _ as -.
func CanonicalFlag(flag string) string { return strings.ReplaceAll(flag, "_", "-") }

// Lookup returns a flag's value, and its key as it was written.
func (f Flags) Lookup(flag string) (value, written string) {
	for _, key := range sortedKeys(f) {
		if CanonicalFlag(key) == flag {
			value, written = f[key], key
		}
	}
	return value, written
}

// EncryptionFlag gives the API server its encryption config.
const EncryptionFlag = "--encryption-provider-config"

// OwnEncryption returns the path of the user's own encryption config, if they have one.
func (cp *ControlPlane) OwnEncryption() string {
	file, _ := cp.APIServerFlags.Lookup(EncryptionFlag)
	return file
}

// DecodeEncryptionKey returns a local key's bytes, and whether the text is such a key.
func DecodeEncryptionKey(text Secret) ([]byte, bool) {
	key, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text.Reveal()), ""))
	return key, err == nil && (len(key) == 16 || len(key) == 24 || len(key) == 32)
}

// EncryptionKeyForm says what DecodeEncryptionKey takes.
const EncryptionKeyForm = "must be 16, 24 or 32 bytes in base64"

var guid = lazily(`^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$`)

func (c *checker) apiServer(n *Node) {
	c.encryption(n)
	ports, flag := n.ControlPlane.APIServerFlags.Lookup("--service-node-port-range")
	engine, _ := n.ControlPlane.Addon(NetworkPolicyAddon)
	if first, last, _ := strings.Cut(NodePortRange(ports), "-"); first == last && n.Network.Policy && engine.Manifest == "" && !engine.Disabled {
		c.Add("controlPlane.apiServerFlags."+flag, "must have at least two ports, or kube-router cannot enforce network policy")
	}
	if e := n.ControlPlane.Entra; e != nil {
		c.matches("controlPlane.entra.serverAppID", e.ServerAppID, guid, "a GUID")
		if e.TenantID != "" {
			c.matches("controlPlane.entra.tenantID", e.TenantID, guid, "a GUID")
		} else if n.Azure == nil {
			c.Add("controlPlane.entra.tenantID", "is required where the config has no azure")
		}
		if e.AdminGroupID != "" {
			c.matches("controlPlane.entra.adminGroupID", e.AdminGroupID, guid, "a GUID")
		}
	}
}

func (c *checker) encryption(n *Node) {
	cp, kms := n.ControlPlane, n.Azure != nil && n.Azure.KMS != nil
	if _, ok := DecodeEncryptionKey(cp.EncryptionKey); !ok && cp.EncryptionKey != "" {
		c.Add("controlPlane.encryptionKey", EncryptionKeyForm)
	}
	for i, key := range cp.RetiredEncryptionKeys {
		if _, ok := DecodeEncryptionKey(key); !ok {
			c.Add(fmt.Sprintf("controlPlane.retiredEncryptionKeys[%d]", i), EncryptionKeyForm)
		}
	}
	switch {
	case kms && n.Azure.Deployed() && n.Azure.KMS.Vault == "":
		c.Add("azure.kms.vault", "is required in a deployed config")
	case kms && strings.ContainsAny(n.Azure.KMS.Version, "/:$"):
		c.Add("azure.kms.version", "must be the version alone, not the key's URL")
	case !kms && cp.RetireKMS:
		c.Add("controlPlane.retireKMS", "needs azure.kms, with which the stored Secrets are read")
	}
	if !kms && cp.EncryptionKey == "" && len(cp.RetiredEncryptionKeys) == 0 {
		return
	}
	if _, flag := cp.APIServerFlags.Lookup(EncryptionFlag); flag != "" {
		c.Add("controlPlane.apiServerFlags."+flag, "cannot be set beside a key for Secrets, since Keelson then writes that file; keep one")
	}
	if value, flag := cp.APIServerFlags.Lookup("--etcd-servers-overrides"); strings.Contains(value, "/secrets#") {
		c.Add("controlPlane.apiServerFlags."+flag, "cannot move Secrets that Keelson encrypts: it checks them in the masters' etcd")
	}
}

// NodePortRange returns a value of --service-node-port-range as FIRST-LAST. The API server also takes a single port, and FIRST+MORE.
func NodePortRange(value string) string {
	var ports utilnet.PortRange
	_ = ports.Set(value) // one that is no range stops the API server, or is refused
	return cmp.Or(ports.String(), "30000-32767")
}
