package arm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm/expr"
	"keelson/cmd/keelson/internal/arm/extension"
)

// deliver builds a role's extension, and adds what it needs to the parameters and variables.
func (b *builder) deliver(role apimodel.Role) extension.Delivery {
	agent := agentFor(role)
	delivery, err := extension.New(extension.Request{
		Node: b.node(role), Slots: b.slots(role),
		AgentURL: extension.Late{Value: agentURL, Size: b.agentURLSize()}, AgentFile: agent.file, AgentSHA256: b.agentDigest(agent),
		Before: b.hooks("preProvision", role.Hooks.PreProvision), After: b.hooks("postProvision", role.Hooks.PostProvision),
		Network: b.downloadNetwork(), StackHub: b.hub, Payload: nodeConfigs.At(expr.Text(role.Name)), ForceUpdateTag: forceUpdateTag,
	})
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			b.problems.Add(role.Path, "%s", line)
		}
	}
	b.payloads[role.Name] = delivery.Payload
	maps.Copy(b.template.Variables, delivery.Variables)
	return delivery
}

func (b *builder) hooks(stage string, hooks []apimodel.Hook) []extension.Hook {
	var list []extension.Hook
	for _, h := range hooks {
		hook := extension.Hook{
			Title:  fmt.Sprintf("the %s hook %q", stage, h.Name),
			Script: h.Script.Reveal(), URL: h.URL.Reveal(), SHA256: h.SHA256, Argument: h.Parameters.Reveal(),
		}
		if h.ParametersRef != nil {
			hook.LateArgument = new(b.vaultSecret("", *h.ParametersRef, passwordSize))
		}
		list = append(list, hook)
	}
	return list
}

func (c cluster) downloadNetwork() extension.Network {
	var n extension.Network
	if proxy := c.kc.HTTPProxy; proxy != nil {
		n.HTTPProxy, n.HTTPSProxy, n.NoProxy, n.Authorities = proxy.HTTP.Reveal(), proxy.HTTPS.Reveal(), proxy.NoProxy, proxy.TrustedCA
	}
	if cloud := c.m.CustomCloud; cloud != nil {
		for encoded := range strings.SplitSeq(cloud.RootCertificates, ",") {
			if pem, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded)); err == nil && len(pem) > 0 {
				n.Authorities += "\n" + string(pem)
			}
		}
	}
	return n
}
