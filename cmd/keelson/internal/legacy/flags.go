package legacy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"keelson/agent/config"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/document"
	"keelson/cmd/keelson/internal/kubeflags"
	"keelson/manifests"
)

// flagSets yields each map of flags with its component, the profiles' before the cluster's.
func (r *rewrite) flagSets(yield func(component string, flags document.Node) bool) {
	for profile := range r.profiles() {
		if !yield(manifests.Kubelet, profile.Get("kubernetesConfig", "kubeletConfig")) {
			return
		}
	}
	for _, set := range [][2]string{
		{manifests.Kubelet, "kubeletConfig"}, {manifests.APIServer, "apiServerConfig"},
		{manifests.ControllerManager, "controllerManagerConfig"}, {manifests.Scheduler, "schedulerConfig"},
	} {
		if !yield(set[0], r.kubernetes(set[1])) {
			return
		}
	}
}

// longestFlag bounds a flag's value, which may be a list to be copied to every pool.
const longestFlag = 8 << 10

// flagForms writes flags with hyphens. The components read _ as -, so --max_pods
// would otherwise reach the kubelet but not the address plan.
func (r *rewrite) flagForms() {
	for _, flags := range r.flagSets {
		for flag := range flags.Children() {
			if name := config.CanonicalFlag(flag.Key); name != flag.Key {
				r.changed(flag, "now %s, which is how the component reads it", name)
				flag.Rename(name)
			}
			if len(flag.Text()) > longestFlag {
				r.discard(flag, fmt.Sprintf("its value is longer than the limit of %d KiB", longestFlag>>10))
			}
		}
	}
}

// flags holds each component's flags against what its version accepts, and what Keelson sets itself.
func (r *rewrite) flags() {
	r.admissionControl(r.kubernetes("apiServerConfig"))
	r.savedEntraFlags(r.kubernetes("apiServerConfig"))
	for component, flags := range r.flagSets {
		r.componentFlags(component, flags)
	}
	// No table has the cloud controller's flags.
	for flag := range r.kubernetes("cloudControllerManagerConfig").Children() {
		if owned := manifests.OwnedFlag(manifests.CloudController, flag.Key); owned != "" {
			r.disown(flag, owned)
		}
	}
}

// savedEntraFlags removes what aks-engine saved for aadProfile, whose tenant it may have left out of the issuer.
func (r *rewrite) savedEntraFlags(flags document.Node) {
	issuers := strings.Fields("--oidc-issuer-url=https://sts.windows.net/* --oidc-issuer-url=https://sts.chinacloudapi.cn/*")
	aad, issuer := r.properties("aadProfile"), flags.Entry("--oidc-issuer-url")
	if !r.oldSave || aad.Raw == nil || !isSaved(issuer, issuers) || !strings.HasSuffix(issuer.Text(), "/"+aad.Get("tenantID").Text()+"/") {
		return
	}
	r.dropSaved(flags, append(issuers, "--oidc-username-claim=oid", "--oidc-groups-claim=groups", "--oidc-client-id=spn:"+aad.Get("serverAppID").Text()))
}

func (r *rewrite) componentFlags(component string, flags document.Node) {
	for flag := range flags.Children() {
		name := flag.Key
		if !strings.HasPrefix(name, "--") {
			continue // the node config's own check says how a flag is written
		}
		owned := manifests.OwnedFlag(component, name)
		switch {
		case !r.exists(flag, component, name, component+" has no such flag", "removes it"):
			flag.Remove()
		case owned != "":
			r.disown(flag, owned)
		case name == "--cloud-provider" || name == "--cloud-config" || name == "--configure-cloud-routes":
			r.disown(flag, "Keelson sets up the cloud provider")
		case name == "--feature-gates":
			r.filter(flag, func(item string) bool { return r.gate(flag, item) })
		case name == "--enable-admission-plugins" || name == "--disable-admission-plugins":
			r.filter(flag, func(item string) bool { return r.plugin(flag, item) })
		}
	}
}

// mostHints bounds the search for near names, which a file of nonsense would make slow.
const mostHints = 100

// exists reports whether the model's release takes a name, and records why if it does not.
func (r *rewrite) exists(n document.Node, section, name, lacks, action string) bool {
	status, hint := kubeflags.Lookup(section, name, r.release), ""
	if status != kubeflags.Refused && status != kubeflags.Unchecked {
		return true
	}
	if !kubeflags.Listed(section, name) && len(r.Changes)+len(r.Problems)+len(r.Warnings) < mostHints {
		if near := apimodel.DidYouMean(name, kubeflags.Names(section, r.release)); near != "" {
			hint = " (" + strings.TrimPrefix(near, "; ") + ")"
		}
	}
	if status == kubeflags.Unchecked {
		r.warn(n, "Keelson does not know %s in Kubernetes %s%s; the component will not start if it does not either", name, r.release, hint)
		return true
	}
	r.obsolete(n, fmt.Sprintf("in Kubernetes %s, %s%s", r.release, lacks, hint), action)
	return false
}

// filter keeps some of the items of a flag's list, and removes a flag that is left with none.
func (r *rewrite) filter(flag document.Node, keep func(item string) bool) {
	items := strings.FieldsFunc(flag.Text(), isSeparator)
	kept := slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !keep(item) })
	switch {
	case flag.IsList() || flag.IsObject():
	case len(items) == 0:
		r.drop(flag, "it is empty")
	case len(kept) == 0:
		flag.Remove()
	default:
		flag.Set(strings.Join(kept, ","))
	}
}

func (r *rewrite) gate(flag document.Node, item string) bool {
	name, text, _ := strings.Cut(item, "=")
	on, err := strconv.ParseBool(text)
	if err != nil {
		r.Problems = append(r.Problems, at(flag, fmt.Sprintf("%.60q must be written Name=true or Name=false", item)))
		return true
	}
	status := kubeflags.Lookup(kubeflags.Gates, name, r.release)
	switch {
	case r.oldSave && on && (name == "RotateKubeletServerCertificate" || name == "ExecProbeTimeout"):
		r.changed(flag, "removed %s: %s", item, savedDefault)
		return false
	case status == kubeflags.LockedTrue && !on || status == kubeflags.LockedFalse && on:
		r.obsolete(flag, fmt.Sprintf("in Kubernetes %s, the feature gate %s is locked to %t", r.release, name, !on), "takes it off the list")
		return false
	}
	return r.exists(flag, kubeflags.Gates, name, "there is no feature gate "+name, "takes it off the list")
}

func (r *rewrite) plugin(flag document.Node, name string) bool {
	lacks := "there is no admission plugin " + name
	if name == "PodSecurityPolicy" || name == "SecurityContextDeny" || strings.HasPrefix(name, "DenyE") {
		lacks += ", so nothing limits privileged pods until you label namespaces for Pod Security Admission"
	}
	return r.exists(flag, kubeflags.Admission, name, lacks, "takes it off the list")
}

// admissionControl replaces the flag that listed every plugin with the one that adds to the defaults.
func (r *rewrite) admissionControl(flags document.Node) {
	old, enable := flags.Entry("--admission-control"), flags.Entry("--enable-admission-plugins")
	if old.Raw == nil {
		return
	}
	r.obsolete(old, "it would switch off the plugins that Kubernetes now relies on", "moves its plugins to --enable-admission-plugins")
	plugins := strings.FieldsFunc(enable.Text(), isSeparator)
	for name := range strings.FieldsFuncSeq(old.Text(), isSeparator) {
		if r.plugin(old, name) && !slices.Contains(plugins, name) {
			plugins = append(plugins, name)
		}
	}
	old.Remove()
	enable.Set(strings.Join(plugins, ","))
}
