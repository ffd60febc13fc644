package cluster

import (
	"cmp"
	"strings"

	"keelson/agent/input"
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm"
)

// Collisions lists what a built model would share with an older cluster made from the same settings.
func Collisions(m *apimodel.Model) input.Problems {
	var list input.Problems
	k, master := m.Kubernetes(), &m.Master
	if prefix := master.DNSPrefix; prefix != "" {
		location := cmp.Or(m.Location, "LOCATION")
		list.Add(apimodel.MasterPath+".dnsPrefix", "%q gives the same API name, %s.%s.%s, and the same resource names, such as k8s-master-%s-0",
			prefix, strings.ToLower(prefix), location, m.DNSSuffix(location), arm.ClusterID(prefix))
	}
	if len(master.SubjectAltNames) > 0 {
		list.Add(apimodel.MasterPath+".subjectAltNames", "%s lead to the old API until you move them", strings.Join(master.SubjectAltNames, ", "))
	}
	var statics []string
	for i, address := 0, master.FirstStaticIP; i < min(master.Count, 5) && address.IsValid() && !master.ScaleSet(); i, address = i+1, address.Next() {
		statics = append(statics, address.String())
	}
	if balancer := master.InternalLoadBalancerIP; balancer.IsValid() {
		statics = append(statics, balancer.String()+" (the internal load balancer)")
	}
	addresses := strings.Join(statics, ", ")
	if !m.CustomVNET() {
		list.Add(apimodel.MasterPath+".vnetCidr", "both VNETs use %s, with the API at %s; this matters only if you peer them, or join both to one network", master.VNETCIDR, addresses)
		return list
	}
	if addresses != "" {
		list.Add(apimodel.MasterPath+".firstConsecutiveStaticIP", "the old cluster holds %s", addresses)
	}
	if m.AzureCNI() {
		list.Add(apimodel.MasterPath+".vnetSubnetID", "the subnets need room for the nodes and pods of both clusters")
	} else {
		list.Add(apimodel.KubernetesPath+".clusterSubnet", "both would route %s, and a subnet takes one route table: use another range and other subnets", k.ClusterSubnet)
	}
	return list
}
