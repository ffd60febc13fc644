package manifests

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"

	"keelson/agent/azure"
	"keelson/agent/config"
	"keelson/agent/input"
	"keelson/agent/kube"
	"keelson/agent/outbound"
)

// AuthenticationFile is the API server's authentication config.
const AuthenticationFile = KubernetesFolder + "/authentication.yaml"

// oidcPrefix starts the flags that the API server refuses beside that config, and so become part of it.
const oidcPrefix = "--oidc-"

// Authentication lets a load balancer's probe, which has no credentials, reach the
// health paths, and lets no one reach anything else without them. It also names the
// issuers whose tokens sign people in.
func (n Node) Authentication() ([]byte, input.Problems) {
	issuers, problems := n.issuers()
	return YAML(apiserverv1.AuthenticationConfiguration{
		TypeMeta: kind("apiserver.config.k8s.io/v1beta1", "AuthenticationConfiguration"),
		JWT:      issuers,
		Anonymous: &apiserverv1.AnonymousAuthConfig{
			Enabled:    true,
			Conditions: []apiserverv1.AnonymousAuthCondition{{Path: "/healthz"}, {Path: "/livez"}, {Path: "/readyz"}},
		},
	}), problems
}

// EntraIssuer returns the issuer of the directory's tokens, or "" if there is none or it is not yet known.
func (n Node) EntraIssuer() string {
	entra, cloud := n.ControlPlane.Entra, cmp.Or(n.Azure, &config.Azure{})
	if entra == nil || cmp.Or(entra.TenantID, cloud.TenantID) == "" {
		return ""
	}
	host := "sts.windows.net"
	if login, err := url.Parse(azure.Endpoints(cloud).Login); err == nil && strings.HasSuffix(login.Hostname(), ".cn") {
		host = "sts.chinacloudapi.cn"
	}
	return "https://" + host + "/" + strings.ToLower(cmp.Or(entra.TenantID, cloud.TenantID)) + "/"
}

// oidc is one issuer's settings, by the names of their flags without oidcPrefix.
type oidc map[string]string

// issuers returns Entra's and the user's. As in aks-engine, flags that name no other issuer change Entra's settings.
func (n Node) issuers() (issuers []apiserverv1.JWTAuthenticator, problems input.Problems) {
	theirs := oidc{}
	for flag := range n.ControlPlane.APIServerFlags {
		if name, is := strings.CutPrefix(config.CanonicalFlag(flag), oidcPrefix); is {
			theirs[name], _ = n.ControlPlane.APIServerFlags.Lookup(oidcPrefix + name)
		}
	}
	problem := func(name, message string) {
		_, written := n.ControlPlane.APIServerFlags.Lookup(oidcPrefix + name)
		problems.Add(input.Join(apiServerField, cmp.Or(written, oidcPrefix+name)), "%s", message)
	}
	if entra, issuer := n.ControlPlane.Entra, n.EntraIssuer(); entra != nil {
		app := strings.ToLower(entra.ServerAppID)
		settings := oidc{"client-id": "spn:" + app, "username-claim": "oid", "groups-claim": "groups"}
		if cmp.Or(theirs["issuer-url"], issuer) == issuer {
			maps.Copy(settings, theirs)
			theirs = nil
		}
		settings["issuer-url"] = cmp.Or(issuer, "https://not-yet-known.invalid")
		a := n.authenticator(settings, problem)
		if settings["client-id"] == "spn:"+app { // the form of a token that kubelogin gets without --legacy
			a.Issuer.Audiences, a.Issuer.AudienceMatchPolicy = append(a.Issuer.Audiences, app), apiserverv1.AudienceMatchPolicyMatchAny
		}
		if issuer != "" {
			issuers = append(issuers, a)
		}
	}
	if cmp.Or(slices.Collect(maps.Values(theirs))...) != "" {
		issuers = append(issuers, n.authenticator(theirs, problem))
	}
	return issuers, problems
}

// authenticator gives the flags the meanings that the API server would.
func (n Node) authenticator(settings oidc, problem func(name, message string)) apiserverv1.JWTAuthenticator {
	settings.check(problem)
	claim, prefix := cmp.Or(settings["username-claim"], "sub"), settings["username-prefix"]
	if prefix == "-" {
		prefix = ""
	} else if prefix == "" && claim != "email" {
		prefix = settings["issuer-url"] + "#"
	}
	a := apiserverv1.JWTAuthenticator{
		Issuer:        apiserverv1.Issuer{URL: settings["issuer-url"], Audiences: []string{settings["client-id"]}},
		ClaimMappings: apiserverv1.ClaimMappings{Username: apiserverv1.PrefixedClaimOrExpression{Claim: claim, Prefix: &prefix}},
	}
	if claim := settings["groups-claim"]; claim != "" {
		a.ClaimMappings.Groups = apiserverv1.PrefixedClaimOrExpression{Claim: claim, Prefix: new(settings["groups-prefix"])}
	}
	if claim, value, has := strings.Cut(settings["required-claim"], "="); has {
		a.ClaimValidationRules = []apiserverv1.ClaimValidationRule{{Claim: strings.TrimSpace(claim), RequiredValue: strings.TrimSpace(value)}}
	}
	if name := settings["ca-file"]; name != "" {
		if i := slices.IndexFunc(n.Files, func(f config.File) bool { return f.Path == name }); i < 0 {
			problem("ca-file", "must name a file that the config supplies (customFiles in a model), since its content goes into the authentication config")
		} else if a.Issuer.CertificateAuthority = certificatesIn(n.Files[i].Content); a.Issuer.CertificateAuthority == "" {
			problem("ca-file", "names a file without a certificate in PEM")
		}
	}
	return a
}

func (settings oidc) check(problem func(name, message string)) {
	known := strings.Fields("issuer-url client-id ca-file username-claim username-prefix groups-claim groups-prefix required-claim signing-algs")
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(known, name) {
			problem(name, "is not a flag of the API server")
		}
	}
	if u, err := url.Parse(settings["issuer-url"]); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		problem("issuer-url", "must be an https:// URL without a user, a query or a fragment, as the other --oidc-* flags need one")
	} else if strings.Contains(u.Path, "/.well-known/") {
		problem("issuer-url", "must be the issuer as its tokens name it, without /.well-known/openid-configuration")
	}
	if settings["client-id"] == "" {
		problem("client-id", "is required beside the other --oidc-* flags")
	}
	if claim, _, has := strings.Cut(settings["required-claim"], "="); settings["required-claim"] != "" && (!has || strings.TrimSpace(claim) == "") {
		problem("required-claim", "must be CLAIM=VALUE")
	}
}

// certificatesIn returns a file's certificates alone: the file is private, and may hold a key too.
func certificatesIn(file config.Secret) string {
	text, _ := input.Read(strings.NewReader(file.Reveal()), "", config.MaxSize) // what is not text has none
	return outbound.Certificates(text)
}

// EntraAdminBinding makes admins of the members of the admin group.
func (n Node) EntraAdminBinding() kube.Object {
	name := ""
	if n.HasEntraAdmins() {
		issuers, _ := n.issuers()
		name = *cmp.Or(issuers[0].ClaimMappings.Groups.Prefix, new("")) + strings.ToLower(n.ControlPlane.Entra.AdminGroupID)
	}
	return binding("entra-admins", "cluster-admin", group(name))
}

// HasEntraAdmins reports whether the cluster should have that binding.
func (n Node) HasEntraAdmins() bool {
	return n.EntraIssuer() != "" && n.ControlPlane.Entra.AdminGroupID != ""
}
