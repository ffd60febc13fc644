package arm

import (
	"strings"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm/expr"
	"keelson/cmd/keelson/internal/arm/resource"
	"keelson/cmd/keelson/internal/arm/vmsize"
)

// An ubuntuOffer holds Canonical's names for one release: a SKU for each kind of machine.
type ubuntuOffer struct{ offer, generation1, generation2, arm expr.Value }

var ubuntuOffers = map[string]ubuntuOffer{
	apimodel.Ubuntu2204: {"0001-com-ubuntu-server-jammy", "22_04-lts", "22_04-lts-gen2", "22_04-lts-arm64"},
	apimodel.Ubuntu2404: {"ubuntu-24_04-lts", "server-gen1", "server", "server-arm64"},
}

const windowsGeneration2 = "-g2"

// ownImage returns the user's image for a role, or nil.
func (c cluster) ownImage(role apimodel.Role) *apimodel.ImageReference {
	if role.Image == nil && role.Windows() && c.m.Windows != nil {
		return c.m.Windows.Image
	}
	return role.Image
}

func (c cluster) image(role apimodel.Role) resource.Image {
	if own := c.ownImage(role); own != nil {
		return resource.Image{ID: imageID(own)}
	}
	if !role.Windows() {
		return c.ubuntu(role.Distro, role.VMSize)
	}
	w, sku := c.m.Windows, c.m.Windows.SKU
	// Pools share one SKU, which must not fail those of the newer sizes.
	if c.microsoftImage(role) && !vmsize.Of(role.VMSize).Generation1() && !windowsIsGeneration2(sku) {
		sku += windowsGeneration2
	}
	return resource.Image{Publisher: expr.Text(w.Publisher), Offer: expr.Text(w.Offer), SKU: expr.Text(sku), Version: expr.Text(w.ImageVersion)}
}

// microsoftImage reports whether a role runs one of Microsoft's own Windows images, whose SKUs follow a pattern.
func (c cluster) microsoftImage(role apimodel.Role) bool {
	return role.Windows() && c.m.Windows != nil && c.ownImage(role) == nil && strings.EqualFold(c.m.Windows.Publisher, apimodel.WindowsPublisher)
}

func windowsIsGeneration2(sku string) bool {
	sku = strings.ToLower(sku)
	return strings.HasSuffix(sku, windowsGeneration2) || strings.Contains(sku, "azure-edition")
}

// ubuntu picks the build of a release that a size can boot. Azure Stack Hub has only first-generation machines.
func (c cluster) ubuntu(distro, sizeName string) resource.Image {
	release, asked := strings.CutSuffix(distro, apimodel.Gen2)
	names, size := ubuntuOffers[release], vmsize.Of(sizeName)
	sku := names.generation1
	switch {
	case size.Arm():
		sku = names.arm
	case asked || !c.hub && size.Generation2():
		sku = names.generation2
	}
	return resource.Image{Publisher: "Canonical", Offer: names.offer, SKU: sku, Version: "latest"}
}

func imageID(image *apimodel.ImageReference) expr.Value {
	args := []expr.Value{subscription.Select("subscriptionId"), expr.Text(image.ResourceGroup)}
	if image.SubscriptionID != "" {
		args[0] = expr.Text(image.SubscriptionID)
	}
	gallery, name := expr.Text(image.Gallery), expr.Text(image.Name)
	switch {
	case gallery == "":
		args = append(args, "Microsoft.Compute/images", name)
	case image.Version == "" || strings.EqualFold(image.Version, "latest"):
		args = append(args, "Microsoft.Compute/galleries/images", gallery, name)
	default:
		args = append(args, "Microsoft.Compute/galleries/images/versions", gallery, name, expr.Text(image.Version))
	}
	return expr.Call("resourceId", args...)
}
