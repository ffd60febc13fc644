package upgrade

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"keelson/agent/config"
	"keelson/agent/input"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/deploy/nodes"
	"keelson/manifests/versions"
)

const (
	versionField = apimodel.OrchestratorPath + ".orchestratorVersion"
	etcdField    = apimodel.KubernetesPath + ".etcdVersion"
	// kubeletLag is how many minor versions a kubelet may be behind an API server.
	kubeletLag = 3
)

// running holds the versions that a cluster runs. Neither list is empty.
type running struct {
	apiServers, etcd []string
	// kubelets are the workers', by Node.
	kubelets map[string]string
}

func oldest(all []string) string { return slices.MinFunc(all, versions.Compare) }
func newest(all []string) string { return slices.MaxFunc(all, versions.Compare) }

// minors returns how many minor versions lie between two versions: more than 0 if to is newer.
func minors(from, to string) int {
	number := func(version string) int {
		major, minor, _ := strings.Cut(versions.Minor(version), ".")
		high, _ := strconv.Atoi(major)
		low, _ := strconv.Atoi(minor)
		return high*1000 + low
	}
	return number(to) - number(from)
}

// kubeletsWhere names the workers whose kubelet's distance to a version, in minors, fits.
func (r running) kubeletsWhere(target string, fits func(behind int) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.kubelets)), func(name string) bool { return !fits(minors(r.kubelets[name], target)) })
}

// ahead names the workers that must go first, as no kubelet may be newer than an API server.
func (r running) ahead(target string) []string {
	return r.kubeletsWhere(target, func(behind int) bool { return behind < 0 })
}

// kubernetesSkew applies https://kubernetes.io/releases/version-skew-policy/. To go to the
// version of the oldest API server is no downgrade: it takes back an unfinished upgrade.
func (r running) kubernetesSkew(target string, controlPlaneOnly bool) (problems input.Problems) {
	switch from := oldest(r.apiServers); {
	case minors(from, target) > 1:
		problems.Add(versionField, "an API server runs %s, and cannot skip a minor version on its way to %s; upgrade one at a time", from, target)
	case versions.Compare(target, from) < 0:
		problems.Add(versionField, "%s is older than the %s that the API servers run, and Kubernetes supports no downgrade", target, from)
	}
	if late := r.kubeletsWhere(target, func(behind int) bool { return behind > kubeletLag }); len(late) > 0 {
		problems.Add(versionField, "the kubelets of %s would be more than %d minor versions behind %s; first upgrade the workers to the masters' version", nodes.Few(late), kubeletLag, target)
	}
	if early := r.ahead(target); controlPlaneOnly && len(early) > 0 {
		problems.Add(versionField, "the kubelets of %s would be newer than API servers at %s; leave out --control-plane-only", nodes.Few(early), target)
	}
	return problems
}

// etcdReady is, for a minor version, the first patch from which etcd's guides let it move to the next.
var etcdReady = map[string]string{"3.5": "3.5.32", "3.6": "3.6.11"}

// etcdSkew applies https://etcd.io/docs/latest/upgrades/. While a member still has the old
// minor version the data keeps its old form, so the others can return to it on request.
// begun is the version that an unfinished upgrade was going to, or "". A master that failed
// may have started that, and still records the old one.
func (r running) etcdSkew(target, begun string, force bool) (problems input.Problems) {
	from := oldest(r.etcd)
	behind := len(slices.DeleteFunc(slices.Clone(r.etcd), func(v string) bool { return minors(from, v) > 0 }))
	switch step, ready := minors(from, target), etcdReady[versions.Minor(from)]; {
	case step < 0:
		problems.Add(etcdField, "etcd %s cannot read the data of the %s that runs; set this to %s, or restore a snapshot from before", target, from, newest(r.etcd))
	case step == 0 && begun != "" && minors(begun, target) < 0 && behind == 1 && !force:
		problems.Add(etcdField, "the last master may have started etcd %s, whose data %s cannot read; finish that upgrade. Only if etcd --version on that master shows the older one, take it back with --force", begun, target)
	case step == 0 && minors(newest(r.etcd), target) < 0 && !force:
		problems.Add(etcdField, "some masters already run etcd %s; finish that upgrade, or take it back with --force", newest(r.etcd))
	case step > 1:
		problems.Add(etcdField, "etcd cannot skip a minor version on its way from %s to %s; set this to each in turn", from, target)
	case step == 1 && ready != "" && versions.Compare(from, ready) < 0:
		problems.Add(etcdField, "etcd must run %s or a later patch before it goes to %s, and runs %s; first upgrade with this set to such a patch", ready, target, from)
	}
	return problems
}

// removedEtcdFlags names the model's flags that a version of etcd no longer has.
func removedEtcdFlags(k *apimodel.KubernetesConfig, target string) (problems input.Problems) {
	for _, written := range slices.Sorted(maps.Keys(k.EtcdFlags)) {
		flag := config.CanonicalFlag(written)
		v2 := flag == "--enable-v2" || flag == "--experimental-enable-v2v3" || strings.HasPrefix(flag, "--proxy")
		if v2 && minors("3.6", target) >= 0 || strings.HasPrefix(flag, "--experimental-") && minors("3.7", target) >= 0 {
			problems.Add(apimodel.KubernetesPath+".etcdConfig."+written, "etcd %s has no such flag", versions.Minor(target))
		}
	}
	return problems
}

// staleSources names the programs of the user's own that would stay while the version around them moves.
func staleSources(from, to *apimodel.Model) (problems input.Problems) {
	was, now := from.Kubernetes(), to.Kubernetes()
	if from.Orchestrator.Version == to.Orchestrator.Version {
		return nil
	}
	for _, source := range [][3]string{
		{"customKubeAPIServerImage", was.APIServerImage, now.APIServerImage},
		{"customKubeControllerManagerImage", was.ControllerManagerImage, now.ControllerManagerImage},
		{"customKubeSchedulerImage", was.SchedulerImage, now.SchedulerImage},
		{"customKubeProxyImage", was.ProxyImage, now.ProxyImage},
		{"artifacts.kubelet", was.Artifacts["kubelet"].SHA256, now.Artifacts["kubelet"].SHA256},
	} {
		if source[1] != "" && source[1] == source[2] {
			problems.Add(apimodel.KubernetesPath+"."+source[0], "is still the one for Kubernetes %s; give the one for %s, or remove it", from.Orchestrator.Version, to.Orchestrator.Version)
		}
	}
	return problems
}
