package legacy

import (
	"slices"
	"strings"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/document"
)

const savedDefault = "a default that aks-engine saved"

// savedByOldTool looks for what only aks-engine's and acs-engine's own output holds.
func (r *rewrite) savedByOldTool() bool {
	return holdsWorkerKey(r.properties("certificateProfile")) ||
		r.kubernetes("apiServerConfig").Entry("--etcd-servers").Raw != nil ||
		r.kubernetes("kubeletConfig").Entry("--kubeconfig").Raw != nil
}

// Settings that some release of aks-engine or acs-engine saved by itself, as
// key=value. A final * stands for any ending; after "=" alone, it marks a key
// whose value the user could not choose.
var (
	savedEverywhere = "--v=2 --leader-elect=true --profiling=false --profiling=False --tls-min-version=VersionTLS12 --bind-address=127.0.0.1 --cluster-name=* " +
		"--route-reconciliation-period=10s --controllers=*"
	savedKubelet = strings.Fields(savedEverywhere + ` --address=* --cluster-dns=* --cgroups-per-qos=* --volume-plugin-dir=* --pod-infra-container-image=*
		--authentication-token-webhook=true --read-only-port=0 --enforce-node-allocatable=pods --enforce-node-allocatable= --enforce-node-allocatable="* --event-qps=0
		--eviction-hard=memory.available<750Mi,nodefs.available<10%,nodefs.inodesFree<5% --eviction-hard=memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%
		--eviction-hard="* --image-gc-high-threshold=85 --image-gc-low-threshold=80 --node-status-update-frequency=10s --pod-max-pids=-1 --pod-max-pids=100
		--protect-kernel-defaults=true --resolv-conf=/run/systemd/resolve/resolv.conf --resolv-conf="* --runtime-request-timeout=15m --seccomp-default=true
		--streaming-connection-idle-timeout=5m --streaming-connection-idle-timeout=4h --hairpin-mode=promiscuous-bridge
		--image-credential-provider-config=* --image-credential-provider-bin-dir=*
		--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305,*`)
	savedAPIServer = strings.Fields(savedEverywhere + ` --v=4 --storage-backend=* --service-account-lookup=* --request-timeout=1m
		--audit-log-path=* --audit-log-maxage=30 --audit-log-maxbackup=10 --audit-log-maxsize=100
		--audit-policy-file=/etc/kubernetes/addons/audit-policy.yaml --audit-policy-file=/etc/kubernetes/manifests/audit-policy.yaml
		--admission-control-config-file=/etc/kubernetes/apiserver-admission-control.yaml --encryption-provider-config=/etc/kubernetes/encryption-config.yaml
		--enable-admission-plugins=ExtendedResourceToleration --service-account-issuer=https://kubernetes.default.svc.cluster.local
		--requestheader-extra-headers-prefix=X-Remote-Extra- --requestheader-group-headers=X-Remote-Group --requestheader-username-headers=X-Remote-User
		--tls-cipher-suites=TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305,*`)
	savedControllers = strings.Fields(savedEverywhere + " --node-monitor-grace-period=40s --terminated-pod-gc-threshold=5000")
	savedCloud       = strings.Fields(savedEverywhere + " --allocate-node-cidrs=* --configure-cloud-routes=* --cloud-provider=* --cloud-config=* --cluster-cidr=* --kubeconfig=*")
	savedSysctls     = strings.Fields(`net.ipv4.tcp_retries2=8 net.core.somaxconn=16384 net.ipv4.tcp_max_syn_backlog=16384 net.core.message_cost=40 net.core.message_burst=80
		net.ipv4.neigh.default.gc_thresh1=4096 net.ipv4.neigh.default.gc_thresh2=8192 net.ipv4.neigh.default.gc_thresh3=16384 net.ipv4.ip_forward=1`)
	savedInKubernetes = strings.Fields("networkMode=* maximumLoadBalancerRuleCount=250 excludeMasterFromStandardLB=* clusterDomain=cluster.local cloudProviderDisableOutboundSNAT=false")
	savedInProfile    = strings.Fields("ipAddressCount=* singlePlacementGroup=true acceleratedNetworkingEnabled=true agentSubnet=*")
	savedInWindows    = strings.Fields("windowsPauseImageURL=mcr.microsoft.com/*")
)

func isSaved(n document.Node, defaults []string) bool {
	setting := strings.ToLower(n.Key + "=" + n.Text())
	return slices.ContainsFunc(defaults, func(saved string) bool {
		prefix, open := strings.CutSuffix(strings.ToLower(saved), "*")
		return setting == prefix || open && strings.HasPrefix(setting, prefix)
	})
}

// savedDefaults removes what an old tool saved by itself, so that Keelson's defaults apply and only the owner's choices remain.
func (r *rewrite) savedDefaults() {
	if !r.oldSave {
		return
	}
	shared := r.kubernetes("kubeletConfig")
	for profile := range r.profiles() {
		r.dropSaved(profile, savedInProfile)
		r.dropSaved(profile.Get("sysctldConfig"), savedSysctls)
		r.savedProfileFlags(profile.Get("kubernetesConfig", "kubeletConfig"), shared)
	}
	r.dropSaved(shared, savedKubelet)
	r.dropSaved(r.kubernetes("apiServerConfig"), savedAPIServer)
	r.dropSaved(r.kubernetes("controllerManagerConfig"), savedControllers)
	r.dropSaved(r.kubernetes("schedulerConfig"), savedControllers)
	r.dropSaved(r.kubernetes("cloudControllerManagerConfig"), savedCloud)
	r.dropSaved(r.kubernetes(), savedInKubernetes)
	r.dropSaved(r.properties("linuxProfile"), []string{"runUnattendedUpgradesOnBootstrap=true"})
	r.dropSaved(r.properties("windowsProfile"), savedInWindows)
	for n := range r.kubernetes().Children() {
		if key := strings.ToLower(n.Key); strings.HasPrefix(key, "cloudproviderbackoff") || strings.HasPrefix(key, "cloudproviderratelimit") {
			r.drop(n, "aks-engine saved limits for the old built-in cloud provider; set it again if you chose it")
		}
	}
	if r.master("vnetSubnetID").Text() == "" || r.master("availabilityProfile").Is(apimodel.ScaleSets) && r.master("vnetCidr").Text() != "" {
		r.drop(r.master("firstConsecutiveStaticIP"), savedDefault)
	}
}

func (r *rewrite) dropSaved(object document.Node, defaults []string) {
	for n := range object.Children() {
		if isSaved(n, defaults) {
			r.drop(n, savedDefault)
		}
	}
}

// savedProfileFlags undoes the copying of the cluster's kubelet flags into each profile.
func (r *rewrite) savedProfileFlags(own, shared document.Node) {
	for flag := range own.Children() {
		switch inherited := shared.Entry(flag.Key); {
		case inherited.Raw != nil && inherited.Text() == flag.Text():
			r.drop(flag, "a copy of the cluster's flag")
		// A default that overrides a choice for the cluster is a choice itself, unless it is Windows' way of writing nothing.
		case isSaved(flag, savedKubelet) && (inherited.Raw == nil || isSaved(inherited, savedKubelet) || strings.HasPrefix(flag.Text(), `"`)):
			r.drop(flag, savedDefault)
		}
	}
}

// prune removes the objects and lists that a rewrite has left empty, and the nulls that an old tool saved.
func prune(n document.Node) {
	for child := range n.Children() {
		prune(child)
		if n.IsObject() && child.Empty() {
			child.Remove()
		}
	}
}
