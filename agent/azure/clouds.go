package azure

import (
	"cmp"
	"context"
	"strings"

	"keelson/agent/config"
)

const metadataHost = "169.254.169.254"

var clouds = map[string]config.AzureEndpoints{
	config.PublicCloud: {
		ResourceManager: "https://management.azure.com", Login: "https://login.microsoftonline.com",
		Audience: "https://management.core.windows.net/", StorageSuffix: "core.windows.net",
	},
	config.ChinaCloud: {
		ResourceManager: "https://management.chinacloudapi.cn", Login: "https://login.chinacloudapi.cn",
		Audience: "https://management.core.chinacloudapi.cn/", StorageSuffix: "core.chinacloudapi.cn",
	},
	config.USGovernmentCloud: {
		ResourceManager: "https://management.usgovcloudapi.net", Login: "https://login.microsoftonline.us",
		Audience: "https://management.core.usgovcloudapi.net/", StorageSuffix: "core.usgovcloudapi.net",
	},
}

// endpoints lays the config's endpoints over those of the named cloud. A custom cloud
// has no defaults, so that its credentials never go to the public one.
func endpoints(c config.Azure) config.AzureEndpoints {
	set, known := c.Endpoints, clouds[cmp.Or(c.Cloud, config.PublicCloud)]
	return config.AzureEndpoints{
		Metadata:        strings.TrimRight(cmp.Or(set.Metadata, "http://"+metadataHost), "/"),
		ResourceManager: strings.TrimRight(cmp.Or(set.ResourceManager, known.ResourceManager), "/"),
		Login:           cmp.Or(set.Login, known.Login),
		Audience:        cmp.Or(set.Audience, known.Audience),
		StorageSuffix:   cmp.Or(set.StorageSuffix, known.StorageSuffix),
	}
}

// authority returns where to sign in, and the audience of Resource Manager's tokens.
// Azure Stack Hub publishes both, and the generator, which is offline, cannot ask.
func (c *Client) authority(ctx context.Context) (login, audience string, err error) {
	if c.cloud.Login != "" && c.cloud.Audience != "" {
		return c.cloud.Login, c.cloud.Audience, nil
	}
	if c.cloud.ResourceManager == "" {
		return "", "", missing("endpoints.resourceManager")
	}
	var published struct {
		Authentication struct {
			LoginEndpoint string
			Audiences     []string
		}
	}
	location := c.cloud.ResourceManager + "/metadata/endpoints?api-version=2015-01-01"
	if err := c.arm.getJSON(ctx, request{url: location}, &published); err != nil {
		return "", "", err
	}
	login = cmp.Or(c.cloud.Login, published.Authentication.LoginEndpoint)
	audience = cmp.Or(c.cloud.Audience, cmp.Or(published.Authentication.Audiences...))
	if !strings.HasPrefix(login, "https://") || audience == "" {
		return "", "", c.arm.garbled("%s names no HTTPS login endpoint, or no audience", location)
	}
	return login, audience, nil
}
