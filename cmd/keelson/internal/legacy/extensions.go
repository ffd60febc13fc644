package legacy

import (
	"cmp"
	"strings"

	"keelson/cmd/keelson/internal/document"
)

// extensionsRoot is where aks-engine looked for an extension without a rootURL.
const extensionsRoot = "https://raw.githubusercontent.com/Azure/aks-engine/master/"

// extensions turns those that are scripts into hooks.
func (r *rewrite) extensions() {
	all := r.properties("extensionProfiles")
	byName := map[string]document.Node{}
	for extension := range all.Children() {
		byName[strings.ToLower(extension.Get("name").Text())] = extension
	}
	problems := len(r.Problems)
	for profile := range r.profiles() {
		if use := profile.Get("preProvisionExtension"); use.Blank() {
			r.drop(use, "it is empty")
		} else {
			r.hook(use, byName, profile.Get("hooks", "preProvision"))
		}
		for use := range profile.Get("extensions").Children() {
			r.hook(use, byName, profile.Get("hooks", "postProvision"))
		}
		if uses := profile.Get("extensions"); uses.Blank() {
			r.drop(uses, "it is empty")
		}
	}
	if !r.migrating || len(r.Problems) == problems {
		r.drop(all, "each hook holds its own URL and parameters")
	}
}

func (r *rewrite) hook(use document.Node, byName map[string]document.Node, hooks document.Node) {
	name := use.Get("name").Text()
	extension, defined := byName[strings.ToLower(name)]
	switch {
	case !defined:
		r.refuse(use, "names no entry of extensionProfiles")
	case extension.Get("script").Text() == "":
		r.discard(use, name+" is an ARM template, and Keelson runs only scripts; give its script in hooks.postProvision, or deploy the template after the cluster")
	case hooks.Key == "postProvision" && use.Get("singleOrAll").Is("single"):
		r.discard(use, "a hook runs on every machine, not on a single one; add "+name+" to hooks.postProvision if that is safe")
	default:
		url := strings.TrimSuffix(cmp.Or(extension.Get("rootURL").Text(), extensionsRoot), "/") +
			"/extensions/" + extension.Get("name").Text() + "/" + extension.Get("version").Text() + "/" + extension.Get("script").Text()
		if query := extension.Get("urlQuery").Text(); query != "" {
			url += "?" + strings.TrimPrefix(query, "?")
		}
		hook := hooks.Append()
		hook.Get("name").Set(name)
		hook.Get("url").Set(url)
		for _, keys := range [][2]string{{"extensionParameters", "parameters"}, {"parametersKeyvaultSecretRef", "parametersKeyvaultSecretRef"}, {"sha256", "sha256"}} {
			if value := extension.Get(keys[0]); value.Text() != "" || !value.Blank() {
				hook.Get(keys[1]).Put(new(*value.Raw))
			}
		}
		r.changed(use, "now hooks.%s; the script gets its parameters as one argument", hooks.Key)
		use.Remove()
	}
}
