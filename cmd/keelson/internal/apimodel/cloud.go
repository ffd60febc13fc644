package apimodel

// StackHubName is the environment name of Azure Stack Hub.
const StackHubName = "AzureStackCloud"

// largestHubDisk is in GB.
const largestHubDisk = 1023

// CustomCloud describes Azure Stack Hub, or another cloud that is not Azure's own.
type CustomCloud struct {
	// PortalURL is https://portal.LOCATION.SUFFIX. Required unless environment gives the endpoints.
	PortalURL string `json:"portalURL,omitempty"`
	// IdentitySystem is who signs in. Default: azure_ad.
	IdentitySystem string `json:"identitySystem,omitempty" enum:"azure_ad,adfs"`
	// AuthenticationMethod is how the service principal signs in. Default: client_secret.
	AuthenticationMethod string `json:"authenticationMethod,omitempty" enum:"client_secret,client_certificate"`
	// Environment holds the cloud's endpoints. Default: those that follow from portalURL.
	Environment Environment `json:"environment,omitzero"`
	// RootCertificates are further authorities for nodes to trust: each PEM in base64, with commas between.
	RootCertificates string `json:"customCloudRootCertificates,omitempty"`
}

// Environment holds a cloud's endpoints. Generating opens no connection, so
// those that only the cloud's metadata can give stay empty unless you set them.
type Environment struct {
	// Name is the cloud's. Default: AzureStackCloud, which means Stack Hub.
	Name string `json:"name,omitempty"`
	// ResourceManager is ARM's URL. Default: https://management.LOCATION.SUFFIX/.
	ResourceManager string `json:"resourceManagerEndpoint,omitempty"`
	// ServiceManagement is the audience of ARM's tokens.
	ServiceManagement string `json:"serviceManagementEndpoint,omitempty"`
	// TokenAudience overrides that audience.
	TokenAudience string `json:"tokenAudience,omitempty"`
	// ActiveDirectory is the login URL.
	ActiveDirectory string `json:"activeDirectoryEndpoint,omitempty"`
	// Graph is the directory's URL.
	Graph string `json:"graphEndpoint,omitempty"`
	// KeyVault is the audience of Key Vault's tokens.
	KeyVault string `json:"keyVaultEndpoint,omitempty"`
	// VMDNSSuffix follows PREFIX.LOCATION in public DNS names. Default: cloudapp.SUFFIX.
	VMDNSSuffix string `json:"resourceManagerVMDNSSuffix,omitempty"`
	// StorageSuffix ends storage accounts' names. Default: LOCATION.SUFFIX.
	StorageSuffix string `json:"storageEndpointSuffix,omitempty"`
	// KeyVaultSuffix ends vaults' names. Default: vault.LOCATION.SUFFIX.
	KeyVaultSuffix string `json:"keyVaultDNSSuffix,omitempty"`
	// RegistrySuffix ends container registries' names.
	RegistrySuffix string `json:"containerRegistryDNSSuffix,omitempty"`
}
