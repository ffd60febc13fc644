package arm

import (
	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm/expr"
	"keelson/cmd/keelson/internal/arm/resource"
)

func jumpboxIPName(j *apimodel.Jumpbox) string { return j.Name + "-ip" }

// addJumpbox makes a plain machine to tunnel through. Being the one machine that
// faces the Internet, it holds no identity, key or kubeconfig.
func (b *builder) addJumpbox() {
	j := b.jumpbox()
	if j == nil {
		return
	}
	ip := b.addPublicIP(jumpboxIPName(j), resource.PublicIP{Version: "IPv4"}, nil)
	address := resource.IPConfiguration{Primary: true, Allocation: "Dynamic", Subnet: resource.Link{ID: b.subnetID(b.roles[0])}, PublicIP: resource.Link{ID: ip}}
	nic := b.add(interfaces, expr.Text(j.Name+"-nic"), resource.Resource{
		DependsOn: append([]expr.Value{ip, b.networkReady()}, b.staticHolders(true)...),
		Properties: resource.Interface{
			SecurityGroup:    b.interfaceSecurity(),
			IPConfigurations: []resource.Named[resource.IPConfiguration]{{Name: "ipconfig1", Properties: address}},
		},
	})

	distro := apimodel.Ubuntu2404
	if b.hub {
		distro = apimodel.Ubuntu2204
	}
	vm := resource.VirtualMachine{Hardware: resource.Hardware{Size: expr.Text(j.VMSize)}}
	vm.OS = linuxLogin(j.Username, apimodel.PublicKey{KeyData: j.PublicKey})
	vm.OS.ComputerName, vm.Network.Interfaces = expr.Text(j.Name), []resource.Link{{ID: nic}}
	vm.Storage.Image = b.ubuntu(distro, j.VMSize)
	vm.Storage.OSDisk.Disk = resource.Disk{CreateOption: "FromImage", SizeGB: j.OSDiskSizeGB, Managed: resource.ManagedDisk{Tier: b.diskTier(j.VMSize)}}
	b.add(virtualMachines, expr.Text(j.Name), resource.Resource{DependsOn: []expr.Value{nic}, Properties: vm})
}
