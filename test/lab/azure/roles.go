package azure

import (
	"slices"
	"strings"

	"keelson/test/lab/layout"
)

// The actions that the lab checks, by Azure's names.
const (
	readInterfaces = "Microsoft.Compute/virtualMachineScaleSets/networkInterfaces/read"
	readInstance   = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read"
	readContainer  = "Microsoft.Storage/storageAccounts/blobServices/containers/read"
	writeContainer = "Microsoft.Storage/storageAccounts/blobServices/containers/write"
	readBlob       = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/read"
	writeBlob      = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/write"
	deleteBlob     = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/delete"
)

// roles has those of the actions that each built-in role allows. The ones on
// blobs are data actions, which not even an Owner has.
var roles = map[string][]string{
	layout.Owner:               {readInterfaces, readInstance, readContainer, writeContainer},
	layout.Contributor:         {readInterfaces, readInstance, readContainer, writeContainer},
	layout.Reader:              {readInterfaces, readInstance, readContainer},
	layout.MachineContributor:  {readInterfaces, readInstance},
	layout.BlobDataOwner:       {readContainer, writeContainer, readBlob, writeBlob, deleteBlob},
	layout.BlobDataContributor: {readContainer, writeContainer, readBlob, writeBlob, deleteBlob},
	layout.BlobDataReader:      {readContainer, readBlob},
}

// allows reports whether a call's token may do an action on a resource.
func (s *Services) allows(c *call, t token, action, resource string) bool {
	granted := slices.ContainsFunc(s.cloud.Assignments, func(a layout.Assignment) bool {
		return a.ObjectID == t.ObjectID && slices.Contains(roles[a.Role], action) &&
			strings.HasPrefix(strings.ToLower(resource)+"/", strings.ToLower(a.Scope)+"/")
	})
	return granted && s.habits.show(RoleMissing, c) == nil
}
