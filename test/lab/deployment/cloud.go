package deployment

import (
	"cmp"
	"encoding/base64"
	"path"
	"strings"

	"keelson/test/lab/layout"
)

const (
	subscriptionID = "/subscriptions/" + layout.Subscription
	groupID        = subscriptionID + "/resourceGroups/" + layout.ResourceGroup
)

// addCloud tells Azure's services of the deployment. Their names are the public
// cloud's, unless the model describes a cloud of its own.
func (t *translation) addCloud() {
	const resourceManager = "https://management.azure.com"
	custom := t.folder.Master().Azure.Endpoints
	c := &t.layout.Cloud
	c.ResourceManager = strings.TrimSuffix(cmp.Or(custom.ResourceManager, resourceManager), "/")
	c.Login = strings.TrimSuffix(cmp.Or(custom.Login, "https://login.microsoftonline.com"), "/")
	c.Audiences = []string{c.ResourceManager, cmp.Or(custom.Audience, "https://management.core.windows.net")}
	for _, set := range all[scaleSet](t, scaleSetType) {
		c.ScaleSets = append(c.ScaleSets, set.ID)
	}
	t.addIdentities()
	t.addServicePrincipals()
	t.addAccounts(cmp.Or(custom.StorageSuffix, "core.windows.net"))
}

func (t *translation) addIdentities() {
	c := &t.layout.Cloud
	for _, identity := range all[struct{}](t, identityType) {
		property := func(name string) string { return t.standIn("placeholder.reference." + identity.Name + "." + name) }
		c.Principals = append(c.Principals, layout.Principal{ResourceID: string(identity.id), ClientID: property("clientId"), ObjectID: property("principalId")})
	}
	for _, a := range all[assignment](t, assignmentType) {
		// An assignment is a child of what it is for.
		scope, _, _ := strings.Cut(a.ID, "/providers/"+assignmentType+"/")
		c.Assignments = append(c.Assignments, layout.Assignment{ObjectID: t.fillIn(a.is.PrincipalID), Role: path.Base(a.is.RoleDefinitionID), Scope: scope})
	}
}

// addServicePrincipals gives the roles that a user grants before deploying.
func (t *translation) addServicePrincipals() {
	c := &t.layout.Cloud
	add := func(p layout.Principal, scope string, roles ...string) {
		if p.ClientID == "" {
			return
		}
		p.ObjectID = cmp.Or(p.ObjectID, t.standIn(p.ClientID+".objectId"))
		c.Principals = append(c.Principals, p)
		for _, role := range roles {
			c.Assignments = append(c.Assignments, layout.Assignment{ObjectID: p.ObjectID, Role: role, Scope: scope})
		}
	}
	add(layout.OperatorLogin, subscriptionID, layout.Owner, layout.BlobDataOwner)
	add(t.folder.ServicePrincipal, groupID, layout.Contributor)
	add(t.folder.WorkerServicePrincipal, groupID, layout.Reader)
}

func (t *translation) addAccounts(suffix string) {
	for _, r := range all[account](t, accountType) {
		a := layout.StorageAccount{ResourceID: r.ID, Name: r.Name, URL: "https://" + r.Name + ".blob." + suffix}
		if allowed := r.is.AllowSharedKeyAccess; allowed == nil || *allowed {
			a.Key, _ = base64.StdEncoding.DecodeString(t.standIn("placeholder.listKeys." + r.Name + ".keys.0.value")) // made by the encoder
		}
		for _, container := range all[struct{}](t, containerType) {
			if strings.HasPrefix(string(container.id), string(r.id)+"/") {
				a.Containers = append(a.Containers, path.Base(container.Name))
			}
		}
		t.layout.Cloud.Accounts = append(t.layout.Cloud.Accounts, a)
	}
}
