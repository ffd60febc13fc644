package apimodel

import "strings"

// regions are those for which a model without a location gets a kubeconfig and
// a name in the API's certificate. Any other works once location names it.
var regions = strings.Fields(`
	australiacentral australiacentral2 australiaeast australiasoutheast austriaeast
	belgiumcentral brazilsouth brazilsoutheast canadacentral canadaeast centralindia
	centralus chilecentral chinaeast chinaeast2 chinaeast3 chinanorth chinanorth2
	chinanorth3 eastasia eastus eastus2 francecentral francesouth germanynorth
	germanywestcentral indonesiacentral israelcentral italynorth japaneast japanwest
	jioindiacentral jioindiawest koreacentral koreasouth malaysiawest mexicocentral
	newzealandnorth northcentralus northeurope norwayeast norwaywest polandcentral
	qatarcentral southafricanorth southafricawest southcentralus southeastasia
	southindia spaincentral swedencentral switzerlandnorth switzerlandwest uaecentral
	uaenorth uksouth ukwest usdodcentral usdodeast usgovarizona usgovtexas
	usgovvirginia westcentralus westeurope westindia westus westus2 westus3`)

// Locations returns the regions in which the cluster may be deployed.
func (m *Model) Locations() []string {
	if m.Location != "" {
		return []string{m.Location}
	}
	return regions
}
