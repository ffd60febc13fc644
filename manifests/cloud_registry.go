package manifests

import (
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletconfig "k8s.io/kubelet/config/v1"

	"keelson/agent/azure"
	"keelson/agent/config"
	"keelson/manifests/versions"
)

// The kubelet's credential provider for Azure Container Registry.
const (
	CredentialProvider           = "acr-credential-provider"
	CredentialProviderFolder     = KubeletFolder + "/credential-provider"
	CredentialProviderConfigFile = KubeletFolder + "/credential-provider-config.yaml"
)

// hasRegistryLogin reports whether the provider can make a login of the node's identity, and the
// user's flags name no provider of their own. It cannot use a certificate, and no registry knows AD FS's accounts.
func hasRegistryLogin(n *config.Node) bool {
	a := n.Azure
	for _, flag := range []string{"--image-credential-provider-config", "--image-credential-provider-bin-dir"} {
		if _, written := n.Kubelet.Flags.Lookup(flag); written != "" {
			return false
		}
	}
	return a.HasIdentity() && (a.ServicePrincipal == nil || !a.ServicePrincipal.Certificate && !UsesADFS(a)) && len(registries(a)) > 0
}

// PullsFromACR reports whether the kubelet signs in to registries as the node.
func (n Node) PullsFromACR() bool { return n.InCloud && hasRegistryLogin(n.Node) }

// registries are those of the node's own cloud: no other is sent its credentials. A stamp
// that signs in with Entra ID has its accounts, and its images, in the public cloud.
func registries(a *config.Azure) (patterns []string) {
	suffixes := []string{azure.Endpoints(a).RegistrySuffix}
	if a.StackHub() {
		suffixes = append(suffixes, azure.Endpoints(&config.Azure{}).RegistrySuffix)
	}
	for _, suffix := range slices.Compact(suffixes) {
		if suffix != "" {
			patterns = append(patterns, "*."+suffix)
		}
	}
	return patterns
}

func credentialProviderArtifacts(n *config.Node, arch string) []Artifact {
	if !hasRegistryLogin(n) {
		return nil
	}
	const repository, version = "kubernetes-sigs/cloud-provider-azure", versions.CredentialProvider
	system, exe := platform(n, arch)
	return []Artifact{{
		Name: CredentialProvider, URL: release(repository, version) + "azure-" + CredentialProvider + "-" + system + exe,
		// The release has no checksum file.
		ChecksumURL: releaseRecord(repository, version),
		Files:       map[string]string{"": path.Join(CredentialProviderFolder, CredentialProvider+exe)},
	}}
}

// CredentialProviderConfig renders CredentialProviderConfigFile. The kubelet starts the
// provider for each login, so a new secret in AzureConfigFile needs no restart.
func (n Node) CredentialProviderConfig() []byte {
	provider := kubeletconfig.CredentialProvider{
		Name: CredentialProvider, APIVersion: "credentialprovider.kubelet.k8s.io/v1", Args: []string{n.native(AzureConfigFile)},
		MatchImages: registries(n.Azure), DefaultCacheDuration: &metav1.Duration{Duration: 10 * time.Minute},
	}
	for _, variable := range n.AzureEnvironment() {
		provider.Env = append(provider.Env, kubeletconfig.ExecEnvVar{Name: variable.Name, Value: variable.Value})
	}
	return YAML(kubeletconfig.CredentialProviderConfig{
		TypeMeta: kind(kubeletconfig.SchemeGroupVersion.String(), "CredentialProviderConfig"), Providers: []kubeletconfig.CredentialProvider{provider},
	})
}
