package legacy

import (
	"regexp"
	"strings"

	"keelson/agent/config"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm/vmsize"
	"keelson/cmd/keelson/internal/document"
)

var oldUbuntu = regexp.MustCompile(`(?i)^(ubuntu|aks|aks-1804|aks-docker-engine|acc-16\.04|(aks-)?ubuntu-(16|18|20)\.04(-gen2)?)$`)

func (r *rewrite) machines(profile document.Node) {
	r.distro(profile)
	if n := profile.Get("storageProfile"); n.Is("StorageAccount") {
		r.changed(n, "Azure has retired unmanaged disks; now %s", apimodel.ManagedDisks)
		n.Set(apimodel.ManagedDisks)
	}
	size, known := vmsize.Parse(profile.Get("vmSize").Text())
	if n := profile.Get("storageProfile"); n.Is(apimodel.Ephemeral) && known && !size.EphemeralOSDisk() {
		r.obsolete(n, profile.Get("vmSize").Text()+" has no local storage that can hold an ephemeral OS disk, as Standard_D4ds_v5 has", "sets "+apimodel.ManagedDisks)
		n.Set(apimodel.ManagedDisks)
	}
	if n := profile.Get("scaleSetPriority"); n.Is("Low") {
		r.changed(n, "spot machines have replaced low-priority ones; now %s", apimodel.Spot)
		n.Set(apimodel.Spot)
	}
	if n := profile.Get("acceleratedNetworkingEnabledWindows"); isWindows(profile) && n.Is("true") {
		r.changed(n, "now acceleratedNetworkingEnabled, as on Linux")
		profile.Get("acceleratedNetworkingEnabled").Put(n.Raw)
		n.Remove()
	} else {
		r.drop(n, "acceleratedNetworkingEnabled serves both operating systems")
	}
}

func (r *rewrite) distro(profile document.Node) {
	n, maintained := profile.Get("distro"), apimodel.Ubuntu2404
	if r.properties("customCloudProfile").IsObject() {
		maintained = apimodel.Ubuntu2204
	}
	switch {
	case n.Text() == "":
		return
	case isWindows(profile):
		r.drop(n, "the pool runs Windows")
		return
	case !profile.Get("imageReference").Blank():
		r.drop(n, "imageReference names the image")
		return
	case n.Is("aks-ubuntu-22.04"):
		maintained = apimodel.Ubuntu2204
		r.changed(n, "the agent needs no prebaked image; now %s", maintained)
	case oldUbuntu.MatchString(n.Text()):
		if strings.HasSuffix(strings.ToLower(n.Text()), apimodel.Gen2) {
			maintained += apimodel.Gen2
		}
		r.changed(n, "%s gets no more updates; now %s", n.Text(), maintained)
	case n.Is("flatcar", "coreos", "rhel"):
		r.obsolete(n, "Keelson's marketplace images are Ubuntu's; name any other in imageReference", "sets "+maintained)
	default:
		return
	}
	n.Set(maintained)
}

// labels removes those that a kubelet has refused to set on itself since 1.16.
func (r *rewrite) labels(labels document.Node) {
	for label := range labels.Children() {
		if config.IsReservedLabel(label.Key) {
			r.drop(label, "a kubelet may no longer set this label on itself; use a prefix outside kubernetes.io and k8s.io")
		}
	}
}

var oldWindows = regexp.MustCompile(`(?i)2016|2019|1709|1803|1809|1903|1909|2004|20h2`)

// windowsOffer moves Server 2022, which is also the default SKU, to the offer that still has it.
func (r *rewrite) windowsOffer(w document.Node) {
	offer, sku, cloud := w.Get("windowsOffer"), w.Get("windowsSku").Text(), r.properties("customCloudProfile")
	stackHub := cloud.IsObject() && cloud.Get("environment", "name").Is("", apimodel.StackHubName)
	if stackHub || !offer.Is(apimodel.WindowsOffer) || sku != "" && !apimodel.IsWindows2022(sku) {
		return
	}
	r.changed(offer, "Microsoft has deprecated this offer's Server 2022 images; now %s", apimodel.Windows2022Offer)
	offer.Set(apimodel.Windows2022Offer)
	if version := w.Get("imageVersion"); !version.Is("", "latest") {
		r.warn(version, "was chosen in the old offer, and %s may not have it; check with `az vm image list`, or use latest", apimodel.Windows2022Offer)
	}
}

func (r *rewrite) windows() {
	w := r.properties("windowsProfile")
	if !w.IsObject() {
		return
	}
	sku, publisher := w.Get("windowsSku"), w.Get("windowsPublisher")
	microsofts := publisher.Is("", apimodel.WindowsPublisher, "microsoft-aks")
	old := microsofts && (oldWindows.MatchString(sku.Text()) || publisher.Is("microsoft-aks"))
	if old {
		r.obsolete(sku, "Keelson runs on the marketplace's Windows Server 2022 and 2025, not on "+sku.Text(), "removes the image's publisher, offer, SKU and version, which gives Server 2022")
		for _, key := range []string{"windowsPublisher", "windowsOffer", "windowsSku", "imageVersion"} {
			w.Get(key).Remove()
		}
	}
	if version := w.Get("imageVersion"); strings.HasPrefix(version.Text(), "17763.") && sku.Text() == "" {
		r.discard(version, "it is a version of Server 2019, and the default image is Server 2022")
	}
	if microsofts {
		r.windowsOffer(w)
	}
	if r.migrating && (old || sku.Text() == "" && w.Get("imageReference").Blank()) {
		r.warn(w, "Windows nodes now run Server 2022: container images built for Server 2019 or another build must be rebuilt")
	}

	switch runtimes := w.Get("windowsRuntimes"); {
	case runtimes.Get("default").Is("hyperv"):
		r.refuse(runtimes, "Keelson runs Windows pods with process isolation only; remove this if that is enough")
	case !runtimes.Get("hypervRuntimes").Blank():
		r.discard(runtimes, "Keelson sets up no Hyper-V runtime classes, so pods that ask for one will not start")
	default:
		r.drop(runtimes, "Windows pods always run with process isolation")
	}
}
