package steps

import (
	"bytes"
	"cmp"
	"context"

	"keelson/agent/config"
	"keelson/agent/encryption"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/resource"
	"keelson/agent/wait"
	"keelson/manifests"
)

// encryptionMember returns this master's part in the agreement on the keys of Secrets.
func (p *planner) encryptionMember() *encryption.Member {
	prefix, _ := p.ControlPlane.APIServerFlags.Lookup("--etcd-prefix")
	return &encryption.Member{
		Name: p.Name, Keys: encryption.KeysOf(p.Node.Node), Prefix: cmp.Or(prefix, "/registry"),
		Etcd: p.master.Local, Vault: p.azure, Touch: p.api.TouchSecret,
		HadOwn: func(h *host.Host) bool {
			manifest, _ := h.ReadFile(manifestOf(manifests.APIServer))
			ours, _ := h.ReadFile(manifests.EncryptionFile)
			return bytes.Contains(manifest, []byte(config.EncryptionFlag+"=")) && !bytes.HasPrefix(ours, []byte(manifests.Header))
		},
	}
}

// encryption comes between etcd and the API server, also on a master without keys, which
// must not join a cluster that has some. It returns what the API server then needs.
func (p *planner) encryption(member *encryption.Member) (before []string, files []plan.Resource) {
	keys := member.Keys
	if p.restore != nil { // the keys that count are the snapshot's
		p.restore.Accept = member.Opens
	} else {
		p.refusals = append(p.refusals, keys.Guard)
	}
	before = needs("etcd")
	if keys.Vault != nil {
		before = append(before, "cloud.config")
	}
	p.step("encryption", before, resource.EncryptionAgreement{Member: member, Founding: p.founding})
	if !keys.Any() {
		return needs("encryption"), nil
	}

	state := func(env plan.Env) (encryption.State, error) { return keys.Current(env.Host, p.ControlPlane.Count) }
	file := resource.File{Path: manifests.EncryptionFile, Access: resource.Private}
	if keys.Vault != nil {
		p.kmsPlugin(func(env plan.Env) (config.KeyVaultKey, error) {
			s, err := state(env)
			key, _ := s.Vault.Vault()
			return key, err
		})
		file.Names = uses("endpoint in "+file.Path, manifests.KMSFolder)
	}
	p.names[file.Path] = file.Names
	return p.planned("encryption", manifests.KMS), []plan.Resource{resource.LateFile{File: file, Render: func(env plan.Env) ([]byte, error) {
		s, err := state(env)
		return manifests.EncryptionConfig(keys, s), err
	}}}
}

// kmsPlugin runs the Key Vault plugin, once the agent has found that the key works: the
// plugin starts whether or not it does.
func (p *planner) kmsPlugin(agreed func(plan.Env) (config.KeyVaultKey, error)) {
	if !p.InCloud {
		p.refusals = append(p.refusals, func(*host.Host) error {
			return failure.KeyVaultNotDeployed.New("azure.kms is set, and azure.subscriptionID is empty")
		})
	}
	c := p.KMSComponent()
	c.LateArgs = func(env plan.Env) ([]string, error) {
		key, err := agreed(env)
		return manifests.KMSKeyArgs(key), err
	}
	p.pull(manifests.KMS, manifests.Image(p.Node.Node, manifests.KMS))
	works := resource.Check{Name: "the key in Key Vault", Wait: func(ctx context.Context, env plan.Env) error {
		key, err := agreed(env)
		if err != nil || p.api.Healthy(ctx, "/healthz/kms-providers") == nil {
			return err
		}
		return wait.Brisk.Until(ctx, func() error { return p.azure.TryKey(ctx, key.Version) })
	}}
	p.staticPod(c.Component, c, needs("encryption", "kubelet"), []plan.Resource{works}, p.runningPod(c, healthOf(c)))
}

// storedSecrets follows the API server's start. It also removes those of its files that the plan no longer has.
func (p *planner) storedSecrets(member *encryption.Member, unused ...string) {
	units := []resource.File{
		resource.UnitFile(manifests.EncryptionUnit, manifests.EncryptionService()),
		resource.UnitFile(manifests.EncryptionTimer, manifests.EncryptionSchedule()),
	}
	var resources []plan.Resource
	for _, unit := range units {
		if member.Keys.Any() {
			resources = append(resources, unit)
		} else {
			unused = append(unused, unit.Path)
		}
	}
	resources = append(resources, resource.StoredSecrets{
		Member: member, Timer: resource.Unit{Name: manifests.EncryptionTimer, Systemd: p.systemd, Fails: failure.UnitFailed},
	})
	if member.Keys.Vault == nil {
		unused = append(unused, manifestOf(manifests.KMS))
	}
	for _, file := range unused {
		if p.makers(uses("", file)) == nil {
			resources = append(resources, resource.Leftovers{Pattern: file, Header: manifests.Header})
		}
	}
	p.step("encryption.secrets", needs(apiReady), resources...)
}
