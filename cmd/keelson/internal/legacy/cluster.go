package legacy

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"keelson/agent/config"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/document"
	"keelson/manifests/versions"
)

// version moves a retired release to the default one.
func (r *rewrite) version() {
	o := r.properties("orchestratorProfile")
	release, exact := o.Get("orchestratorRelease"), o.Get("orchestratorVersion")
	newest := r.table.Default().Kubernetes
	named := release
	if r.table.Retired(versions.Normal(exact.Text())) {
		named = exact
	}
	if old := versions.Normal(named.Text()); r.table.Retired(old) {
		why := fmt.Sprintf("Kubernetes %s is older than %s, the oldest that Keelson builds", old, versions.Minor(r.table[0].Kubernetes))
		if named.Raw == release.Raw || release.Text() == "" || r.table.Retired(versions.Normal(release.Text())) {
			release.Set(versions.Minor(newest))
		}
		r.obsolete(named, why, "moves the model to "+o.Get("orchestratorRelease").Text())
		exact.Remove()
		r.outgrown()
	}
	saved := versions.Release{Kubernetes: o.Get("resolvedVersions", "kubernetes").Text()}
	resolved, _ := r.table.Resolve(o.Get("orchestratorRelease").Text(), o.Get("orchestratorVersion").Text(), saved) // its error is reported later
	r.release = versions.Minor(cmp.Or(resolved.Kubernetes, newest))

	if exact = o.Get("orchestratorVersion"); r.migrating && resolved.Kubernetes == "" {
		if e, known := r.table.Find(versions.Minor(versions.Normal(exact.Text()))); known {
			r.changed(exact, "%s is not in the table of versions; now %s", exact.Text(), e.Kubernetes)
			exact.Set(e.Kubernetes)
			r.release = versions.Minor(e.Kubernetes)
		}
	}
}

// outgrown removes what was built for the release that the model has left.
func (r *rewrite) outgrown() {
	for key := range strings.FieldsSeq("customKubeAPIServerImage customKubeControllerManagerImage customKubeSchedulerImage customKubeProxyImage customCcmImage") {
		if n := r.kubernetes(key); n.Text() != "" {
			r.discard(n, "the image is of the old Kubernetes version")
		}
	}
	if n := r.kubernetes("apiServerConfig").Entry("--runtime-config"); n.Text() != "" {
		r.discard(n, "it switches API versions of the old release, and the API server does not start with one that it no longer has")
	}
}

func (r *rewrite) runtime() {
	if n := r.kubernetes("containerRuntime"); n.Is("docker", "clear-containers", "kata-containers") {
		why := noDocker
		if !n.Is("docker") {
			why = "Keelson installs no " + n.Text() + ", so pods get runc's isolation and no virtual machine of their own"
		}
		r.obsolete(n, why, "sets containerd")
		n.Set("containerd")
	}
	for _, program := range [][2]string{{"etcd", OldestEtcd}, {"containerd", OldestContainerd}} {
		n, oldest := r.kubernetes(program[0]+"Version"), program[1]
		if minor := versions.Minor(versions.Normal(n.Text())); minor != "" && versions.Compare(minor, oldest) < 0 {
			r.discard(n, fmt.Sprintf("%s %s is older than %s; left out, the version follows Kubernetes'", program[0], n.Text(), oldest))
		}
	}
}

func (r *rewrite) network() {
	plugin, policy := r.kubernetes("networkPlugin"), r.kubernetes("networkPolicy")
	switch {
	case policy.Is("none"):
		r.changed(policy, `"none" has always meant kubenet without a policy; now networkPlugin kubenet`)
		policy.Remove()
		plugin.Set(config.Kubenet)
	case policy.Is("azure") && plugin.Text() == "":
		r.changed(policy, `"azure" without a networkPlugin has always meant Azure CNI without a policy; now networkPlugin azure. Set both to have policies enforced`)
		policy.Remove()
		plugin.Set(config.AzureCNI)
	case plugin.Is("cilium", "antrea"):
		r.obsolete(plugin, "Keelson's network plugins are azure and kubenet", "sets kubenet, with networkPolicy "+plugin.Text())
		policy.Set(plugin.Text())
		plugin.Set(config.Kubenet)
	case plugin.Is("flannel"):
		r.obsolete(plugin, "Keelson's network plugins are azure and kubenet", "sets kubenet")
		plugin.Set(config.Kubenet)
	case policy.Is("calico", "cilium", "antrea") && plugin.Text() == "":
		r.changed(policy, "%s without a networkPlugin has always kept pods off the VNET's addresses; now with networkPlugin kubenet", policy.Text())
		plugin.Set(config.Kubenet)
	}
	if r.kubernetes("networkPlugin").Is(config.Kubenet) {
		r.drop(r.kubernetes("networkMode"), "it is a setting of Azure CNI")
	} else if r.migrating && r.master("vnetSubnetID").Text() != "" {
		r.foreignPodRange()
	}
	if sku := r.kubernetes("loadBalancerSku"); sku.Is("Basic") {
		r.changed(sku, "Azure has retired Basic load balancers, and only a Standard one can probe whether an API server is ready; now Standard")
		sku.Set(apimodel.Standard)
	}
	if shared := r.master("agentVnetSubnetID"); shared.Raw != nil {
		for pool := range r.properties("agentPoolProfiles").Children() {
			if own := pool.Get("vnetSubnetID"); own.Text() == "" && shared.Text() != "" {
				r.changed(own, "set from masterProfile.agentVnetSubnetID")
				own.Set(shared.Text())
			}
		}
		r.drop(shared, "each pool names its own subnet in vnetSubnetID")
	}
}

// identity serves models that left it to "aks-engine deploy" to make a service
// principal. Only migrate decides so: generate may still be given --client-id.
func (r *rewrite) identity() {
	n := r.kubernetes("useManagedIdentity")
	if r.migrating && n.Is("false") && r.properties("servicePrincipalProfile").Raw == nil && r.properties("customCloudProfile").Raw == nil {
		r.drop(n, "the model has no service principal and Keelson makes none, so the cluster gets managed identities")
	}
}

// foreignPodRange removes a clusterSubnet that does not describe the custom VNET
// in which Azure CNI's pods live. aks-engine saved its default there unchecked.
func (r *rewrite) foreignPodRange() {
	n := r.kubernetes("clusterSubnet")
	pods, err := netip.ParsePrefix(n.Text())
	if err != nil {
		return
	}
	vnet, _ := netip.ParsePrefix(r.master("vnetCidr").Text())
	first, _ := netip.ParseAddr(r.master("firstConsecutiveStaticIP").Text())
	if vnet.IsValid() && !pods.Overlaps(vnet) || !vnet.IsValid() && n.Is("10.240.0.0/12") && !pods.Contains(first) {
		r.drop(n, "with Azure CNI pods take addresses of your VNET, which this range is not in")
	}
}

func (r *rewrite) certificates() {
	const exposed = "every worker of an aks-engine cluster holds an admin key from its authority"
	profile := r.properties("certificateProfile")
	switch {
	case r.migrating && !SavedByKeelson(r.root):
		r.drop(profile, exposed+", so the new cluster gets new keys")
		r.drop(r.kubernetes("etcdEncryptionKey"), "the new cluster gets a new key")
	case holdsWorkerKey(profile):
		r.obsolete(profile, "holds the keys of an aks-engine cluster, and "+exposed+". To use an authority of your own, give only caCertificate and caPrivateKey", "removes them all")
		profile.Remove()
	default:
		if profile.Get("clientPrivateKey").Text() != "" {
			r.warn(profile, "%s; if this authority ever served one, remove certificateProfile and Keelson makes a new one", exposed)
		}
		r.retire(profile, retiredCertificates)
		for _, key := range []string{"kubeConfigCertificate", "kubeConfigPrivateKey"} {
			if n := profile.Get(key); apimodel.InVault(n.Text()) != nil {
				r.drop(n, "a kubeconfig cannot be made from Key Vault")
			}
		}
	}
}

func holdsWorkerKey(profile document.Node) bool {
	key := profile.Get("clientPrivateKey").Text()
	return key != "" && !strings.HasPrefix(strings.ToLower(key), "/subscriptions/")
}
