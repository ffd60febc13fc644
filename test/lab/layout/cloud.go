package layout

import (
	"crypto/sha256"
	"net"
)

// Cloud is what Azure's services know of a deployment, apart from its machines.
// It is zero in a layout that was made without a template.
type Cloud struct {
	// ResourceManager and Login are origins, such as "https://management.azure.com".
	ResourceManager, Login string
	// Audiences are the resources whose tokens Resource Manager accepts.
	Audiences []string
	// ScaleSets are resource ids.
	ScaleSets   []string
	Principals  []Principal
	Assignments []Assignment
	Accounts    []StorageAccount
}

// A Principal is a managed identity, which has a ResourceID, or a service
// principal, which has a Secret.
type Principal struct {
	ClientID, ObjectID string
	ResourceID, Secret string
}

// An Assignment gives a principal a role on a resource and all beneath it.
type Assignment struct {
	ObjectID string
	// Role is the GUID of one of Azure's built-in roles.
	Role  string
	Scope string
}

// The built-in roles that give rights to something that the lab has.
const (
	Owner               = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635"
	Contributor         = "b24988ac-6180-42a0-ab88-20f7382dd24c"
	Reader              = "acdd72a7-3385-48ef-bd42-f606fba81ae7"
	MachineContributor  = "9980e02c-c2be-4d73-94e8-173b1dc7cf3c"
	BlobDataOwner       = "b7e6dc6d-f1e8-4753-8033-0f276bb0955b"
	BlobDataContributor = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"
	BlobDataReader      = "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1"
)

// OperatorLogin is the service principal of `lab run`. Only the lab knows it.
var OperatorLogin = Principal{
	ClientID: "33333333-3333-3333-3333-333333333333", ObjectID: "44444444-4444-4444-4444-444444444444", Secret: "the-lab's-operator",
}

// A StorageAccount is an account's blob service.
type StorageAccount struct {
	ResourceID, Name string
	// URL is the origin of its blobs.
	URL string
	// Key is nil if the account does not allow Shared Key.
	Key        []byte
	Containers []string
}

// A VM is a machine as Azure knows it.
type VM struct {
	ResourceID, Name string
	// UniqueID tells apart the machines that have had the same name.
	UniqueID string
	// ComputerName is the host name, which may hold capitals.
	ComputerName         string
	Location, Zone, Size string
	Tags                 map[string]string
	// ScaleSet is the resource id of the set in which this is Instance, if any.
	ScaleSet string
	Instance int
	// Interface is the name of the network interface, and SubnetID its subnet.
	Interface, SubnetID string
	// Identities are the resource ids of the user-assigned identities.
	Identities []string
}

// MAC is the hardware address of a machine's interface, in one of Azure's ranges.
func (m Machine) MAC() net.HardwareAddr {
	sum := sha256.Sum256([]byte(m.Name + m.VM.UniqueID))
	return append(net.HardwareAddr{0x00, 0x0d, 0x3a}, sum[:3]...)
}
