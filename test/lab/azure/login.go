package azure

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"keelson/test/lab/layout"
)

// login is Entra ID, as far as the client credentials flow with a secret goes.
func (s *Services) login(c *call) reply {
	const configuration = "v2.0/.well-known/openid-configuration"
	tenant, route, _ := strings.Cut(strings.TrimPrefix(c.URL.Path, "/"), "/")
	base := s.cloud.Login + "/" + layout.Tenant + "/"
	switch {
	case c.URL.Path == "/common/discovery/instance":
		return jsonReply(http.StatusOK, object{
			"tenant_discovery_endpoint": base + configuration, "api-version": "1.1",
			"metadata": []object{{"preferred_network": c.Host, "preferred_cache": c.Host, "aliases": []string{c.Host}}},
		})
	case !strings.EqualFold(tenant, layout.Tenant):
		return oauthError(http.StatusBadRequest, "invalid_tenant", "AADSTS90002: Tenant '"+tenant+"' not found.")
	case route == configuration:
		return jsonReply(http.StatusOK, object{
			"issuer": base + "v2.0", "authorization_endpoint": base + "oauth2/v2.0/authorize", "token_endpoint": base + "oauth2/v2.0/token",
		})
	case route == "oauth2/v2.0/token" && c.Method == http.MethodPost:
		return s.clientCredentials(c)
	}
	return reply{status: http.StatusNotFound}
}

func (s *Services) clientCredentials(c *call) reply {
	const life = time.Hour
	form, err := url.ParseQuery(string(c.body))
	if err != nil || form.Get("grant_type") != "client_credentials" {
		return oauthError(http.StatusBadRequest, "unsupported_grant_type", "AADSTS70003: The app requested an unsupported grant type.")
	}
	id := form.Get("client_id")
	i := slices.IndexFunc(s.cloud.Principals, func(p layout.Principal) bool { return p.Secret != "" && strings.EqualFold(p.ClientID, id) })
	if i < 0 {
		return oauthError(http.StatusBadRequest, "unauthorized_client", "AADSTS700016: Application with identifier '"+id+"' was not found in the directory.")
	}
	if form.Get("client_secret") != s.cloud.Principals[i].Secret {
		return oauthError(http.StatusUnauthorized, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
	}
	// Microsoft's libraries add OpenID's scopes, which this flow ignores.
	for scope := range strings.FieldsSeq(form.Get("scope")) {
		if resource, ok := strings.CutSuffix(scope, "/.default"); ok {
			text, known := s.issue(s.cloud.Principals[i], resource, life)
			if !known {
				return unknownResource(resource)
			}
			return jsonReply(http.StatusOK, object{"token_type": "Bearer", "access_token": text, "expires_in": life.Seconds(), "ext_expires_in": life.Seconds()})
		}
	}
	return oauthError(http.StatusBadRequest, "invalid_scope",
		"AADSTS1002012: Client credential flows must have a scope value with /.default suffixed to the resource identifier.")
}
