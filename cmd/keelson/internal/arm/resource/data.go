package resource

// StorageAccount is the properties of Microsoft.Storage/storageAccounts.
type StorageAccount struct {
	HTTPSOnly             bool  `json:"supportsHttpsTrafficOnly"`
	MinimumTLSVersion     Value `json:"minimumTlsVersion,omitempty"`
	AllowBlobPublicAccess *bool `json:"allowBlobPublicAccess,omitempty"`
	AllowSharedKeyAccess  *bool `json:"allowSharedKeyAccess,omitempty"`
}

// Container is the properties of a storage account's blob container.
type Container struct {
	PublicAccess Value `json:"publicAccess"`
}

// Vault is the properties of Microsoft.KeyVault/vaults.
type Vault struct {
	TenantID       Value          `json:"tenantId"`
	SKU            SKU            `json:"sku"`
	EnableRBAC     bool           `json:"enableRbacAuthorization,omitempty"`
	AccessPolicies []AccessPolicy `json:"accessPolicies,omitempty"`
}

// AccessPolicy grants rights in a vault that does not use roles.
type AccessPolicy struct {
	TenantID    Value       `json:"tenantId"`
	ObjectID    Value       `json:"objectId"`
	Permissions Permissions `json:"permissions"`
}

// Permissions are the operations that an access policy allows.
type Permissions struct {
	Keys []Value `json:"keys"`
}

// Key is the properties of a vault's key.
type Key struct {
	Type       Value   `json:"kty"`
	Size       int     `json:"keySize"`
	Operations []Value `json:"keyOps"`
}
