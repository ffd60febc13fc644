package cluster

import (
	"slices"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/manifests"
)

// requires names the model's options that concern a role and have no field in a
// node config. The agent refuses a config that names one, so none is lost in silence.
func requires(m *apimodel.Model, r apimodel.Role) []string {
	k := m.Kubernetes()
	master, linux := r.Pool == nil, !r.Windows()
	var names []string
	for name, needed := range map[string]bool{
		"network-policy":      k.NetworkPolicy != "",
		"azure-cni-bridge":    k.NetworkMode == "bridge",
		"custom-cloud":        m.CustomCloud != nil,
		"proxy":               k.HTTPProxy != nil,
		"pod-imds":            k.AllowPodIMDS,
		"containerd-data-dir": k.RuntimeConfig.DataDir != "",

		"kms":                     master && k.KMS,
		"encryption-at-rest":      master && k.EncryptAtRest,
		"entra-sign-in":           master && m.AAD != nil,
		"cloud-provider-settings": master && tunesCloudProvider(m),

		"gpu-drivers":            linux && hasNVIDIA(r),
		"auditd":                 linux && r.AuditD,
		"search-domain":          linux && m.Linux.SearchDomain != nil,
		"mtu":                    linux && m.Linux.MTU != 0,
		"upgrade-on-bootstrap":   linux && m.Linux.UpgradeOnBootstrap,
		"no-unattended-upgrades": linux && !apimodel.On(m.Linux.UnattendedUpgrades),
		"reserved-cgroup":        linux && k.KubeReservedCgroup != "",

		"windows-dsr":          !linux && m.Features.WinDSR,
		"windows-no-ssh":       !linux && m.Windows != nil && !apimodel.On(m.Windows.SSHEnabled),
		"windows-no-csi-proxy": !linux && m.Windows != nil && !apimodel.On(m.Windows.CSIProxy),
		"windows-secure-tls":   !linux && m.Windows != nil && m.Windows.SecureTLS,
	} {
		if needed {
			names = append(names, name)
		}
	}
	for _, addon := range k.Addons {
		if master && changesAddon(addon) {
			names = append(names, "addon-"+addon.Name)
		}
	}
	slices.Sort(names)
	return names
}

// changesAddon reports whether an entry asks for other than what the agent does
// anyway, which is to run CoreDNS and kube-proxy as they come.
func changesAddon(a apimodel.Addon) bool {
	installed := a.Name == manifests.CoreDNS || a.Name == manifests.KubeProxy
	configured := len(a.Config)+len(a.Containers)+len(a.Pools)+len(a.Data) > 0 || a.Mode == "EnsureExists"
	return apimodel.On(a.Enabled) != installed || installed && configured
}

func tunesCloudProvider(m *apimodel.Model) bool {
	k := m.Kubernetes()
	tuning := k.CloudProvider
	tuning.UseInstanceMetadata, tuning.ExcludeMasters = nil, nil // the first has a field; the second is always set
	return tuning != apimodel.CloudProvider{} || !apimodel.On(k.ExcludeMasters) || len(k.CloudControllerFlags) > 0 || k.CloudControllerImage != ""
}
