package azure

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"keelson/test/lab/layout"
)

var scaleSetRoute = regexp.MustCompile(`(?i)^(/subscriptions/([^/]+)/resourceGroups/[^/]+/providers/Microsoft\.Compute/virtualMachineScaleSets/([^/]+))` +
	`/(?:networkInterfaces|virtualMachines/([^/]+))$`)

func armError(status int, code, format string, args ...any) reply {
	return jsonReply(status, object{"error": object{"code": code, "message": fmt.Sprintf(format, args...)}})
}

// resourceManager lists a scale set's interfaces, and gets one of its machines.
// As on Azure, a caller without the right does not learn whether a thing exists.
func (s *Services) resourceManager(c *call) reply {
	t, valid := s.bearer(c)
	challenge := func(code, message string) reply {
		return armError(http.StatusUnauthorized, code, "%s", message).with("WWW-Authenticate",
			fmt.Sprintf(`Bearer authorization_uri="%s/%s", error="invalid_token", error_description=%q`, s.cloud.Login, layout.Tenant, message))
	}
	route := scaleSetRoute.FindStringSubmatch(c.URL.Path)
	switch {
	case c.Header.Get("Authorization") == "":
		return challenge("AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing.")
	case !valid:
		return challenge("InvalidAuthenticationToken", "The access token is invalid.")
	case !t.isFor(s.cloud.Audiences...):
		return challenge("InvalidAuthenticationTokenAudience", "The access token has been obtained for wrong audience or resource '"+t.audience+"'.")
	case c.URL.Query().Get("api-version") == "":
		return armError(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter (?api-version=) is required for all requests.")
	case route == nil || c.Method != http.MethodGet:
		// Not 404, which a client would take for news of a resource.
		return armError(http.StatusBadRequest, "NotInTheLab", "The lab does not play %s %s.", c.Method, c.URL.Path)
	}

	set, subscription, name, instance := route[1], route[2], route[3], route[4]
	action := readInterfaces
	if instance != "" {
		action = readInstance
	}
	switch {
	case !strings.EqualFold(subscription, layout.Subscription):
		return armError(http.StatusNotFound, "SubscriptionNotFound", "The subscription '%s' could not be found.", subscription)
	case !s.allows(c, t, action, c.URL.Path):
		return armError(http.StatusForbidden, "AuthorizationFailed",
			"The client '%s' with object id '%s' does not have authorization to perform action '%s' over scope '%s' or the scope is invalid. "+
				"If access was recently granted, please refresh your credentials.", t.ClientID, t.ObjectID, action, c.URL.Path)
	case !slices.ContainsFunc(s.cloud.ScaleSets, func(id string) bool { return strings.EqualFold(id, set) }):
		return armError(http.StatusNotFound, "ParentResourceNotFound",
			"Can not perform requested operation on nested resource. Parent resource '%s' not found.", name)
	}
	members := slices.DeleteFunc(slices.Clone(s.machines), func(m layout.Machine) bool { return !strings.EqualFold(m.VM.ScaleSet, set) })
	if instance == "" {
		return s.listInterfaces(c, members)
	}
	return getInstance(members, instance)
}

func getInstance(members []layout.Machine, instance string) reply {
	id, err := strconv.Atoi(instance)
	if err != nil {
		return armError(http.StatusBadRequest, "InvalidParameter", "Virtual Machine Scale Set VM instanceId must be a number.")
	}
	i := slices.IndexFunc(members, func(m layout.Machine) bool { return m.VM.Instance == id })
	if i < 0 {
		return armError(http.StatusNotFound, "NotFound", "The entity was not found in this Azure location.")
	}
	vm := members[i].VM
	return jsonReply(http.StatusOK, object{
		"id": vm.ResourceID, "name": vm.Name, "instanceId": instance, "type": "Microsoft.Compute/virtualMachineScaleSets/virtualMachines",
		"location": vm.Location, "tags": vm.Tags, "sku": object{"name": vm.Size, "tier": "Standard"},
		"properties": object{
			"vmId": vm.UniqueID, "provisioningState": "Succeeded", "latestModelApplied": true,
			"osProfile":      object{"computerName": vm.ComputerName, "adminUsername": members[i].AdminUser},
			"networkProfile": object{"networkInterfaces": []object{{"id": interfaceID(vm)}}},
		},
	})
}
