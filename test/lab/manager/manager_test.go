//go:build linux

package manager_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"keelson/test/fixture"
	"keelson/test/lab/command"
	"keelson/test/lab/deployment"
	"keelson/test/lab/manager"
)

const first, second = set + "000000", set + "000007"

func deployed(t *testing.T) (cloud, template) {
	whole, c := minimal(t), newCloud(t)
	c.must(await(c.begin("whole", whole, "1")))
	c.happened("boot "+master, "run "+master, "boot "+first, "run "+first)
	return c, whole
}

func TestAFailedExtensionFailsItsDeployment(t *testing.T) {
	whole, c := minimal(t), newCloud(t)
	c.refused(await(c.begin("early", whole.only(deployment.ExtensionType), "1")), "ResourceNotFound", "identity")
	c.setScript(func(host string) command.Result {
		return command.Result{Stdout: "lost" + strings.Repeat("x", 4096), Stderr: "the verdict of " + host, ExitCode: 50}
	})
	c.refused(await(c.begin("whole", whole, "1")), "DeploymentFailed", "VMExtensionProvisioningError", "exit status=50", "the verdict of "+master, "the verdict of "+first)

	operations := fixture.Must(c.deployments.NewDeploymentOperationsClient().NewListPager(group, "whole", nil).NextPage(t.Context())).Value
	view := fixture.Must(c.compute.NewVirtualMachinesClient().InstanceView(t.Context(), group, master, nil))
	for _, shown := range []any{operations, view.VirtualMachineInstanceView} {
		if text := string(fixture.Must(json.Marshal(shown))); !strings.Contains(text, `[stdout]\n`+strings.Repeat("x", 4096)+`\n[stderr]\nthe verdict of `+master) {
			t.Errorf("the ends of the streams are not in %s", text)
		}
	}
	if state := *c.instances()[0].Properties.ProvisioningState; state != "Failed" {
		t.Errorf("the instance is %s", state)
	}
	c.happened("boot "+master, "run "+master, "boot "+first, "run "+first)

	c.setScript(nil)
	c.refused(await(c.begin("part", whole.only(deployment.ExtensionType), "1")), "exit status=50")
	c.happened()
	c.must(await(c.begin("part", whole.only(deployment.ExtensionType), "2")))
	c.happened("run " + master)
	outputs := fixture.Must(c.deployments.NewDeploymentsClient().Get(t.Context(), group, "part", nil)).Properties.Outputs
	if text := string(fixture.Must(json.Marshal(outputs))); !strings.Contains(text, `"value":"`+group+`"`) || strings.Contains(text, "placeholder") {
		t.Errorf("the outputs are %s", text)
	}
}

func TestADeploymentWaitsAndCanBePreempted(t *testing.T) {
	c, whole := deployed(t)
	part := whole.only(deployment.ExtensionType, "Microsoft.Compute/availabilitySets")
	for _, r := range part.Template["resources"].([]any) {
		if r := r.(map[string]any); r["type"] != deployment.ExtensionType {
			r["dependsOn"] = []string{"[resourceId('" + deployment.ExtensionType + "', '" + master + "', 'keelson')]"}
		}
	}
	started, release := make(chan string), make(chan struct{})
	c.setScript(func(host string) command.Result {
		started <- host
		<-release
		return command.Result{}
	})
	writes := len(c.Record().Writes)
	earlier := fixture.Must(c.begin("part", part, "2"))
	<-started
	if vm := fixture.Must(c.compute.NewVirtualMachinesClient().Get(t.Context(), group, master, nil)); *vm.Resources[0].Properties.ProvisioningState != "Updating" {
		t.Errorf("a running extension is %s", *vm.Resources[0].Properties.ProvisioningState)
	}
	c.refused(await(c.begin("part", part, "3")), "DeploymentActive")

	later := fixture.Must(c.begin("later", whole.only(deployment.ExtensionType), "3"))
	c.refused(await(earlier, nil), "OperationPreempted")
	c.happened("run " + master)
	close(release)
	<-started
	c.must(await(later, nil))
	c.happened("run " + master)
	if since := c.Record().Writes[writes:]; slices.ContainsFunc(since, func(w manager.Write) bool { return !strings.HasSuffix(w.ID, "/keelson") }) {
		t.Errorf("what depends on an extension that has not succeeded was written: %v", since)
	}
}

func TestAScaleSetKeepsItsModelApartFromItsInstances(t *testing.T) {
	c, whole := deployed(t)
	sets, ctx := c.compute.NewVirtualMachineScaleSetsClient(), t.Context()
	c.must(c.Expose())
	c.must(await(sets.BeginUpdate(ctx, group, set, armcompute.VirtualMachineScaleSetUpdate{SKU: &armcompute.SKU{Capacity: new(int64(2))}}, nil)))
	c.happened("boot "+second, "run "+second)

	extensions := c.compute.NewVirtualMachineScaleSetExtensionsClient()
	extension := fixture.Must(extensions.Get(ctx, group, set, "keelson", nil)).VirtualMachineScaleSetExtension
	if extension.Properties.ProtectedSettings != nil {
		t.Error("the protected settings are shown")
	}
	extension.Properties.ForceUpdateTag = new("2")
	c.must(await(extensions.BeginCreateOrUpdate(ctx, group, set, "keelson", extension, nil)))
	c.happened()
	c.must(await(sets.BeginUpdateInstances(ctx, group, set, armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: to.SliceOfPtrs("7")}, nil)))
	c.happened("run " + second)
	if all := c.instances(); *all[0].Properties.LatestModelApplied || !*all[1].Properties.LatestModelApplied || *all[1].Resources[0].Properties.ForceUpdateTag != "2" {
		t.Errorf("only the second should have the model: %s", fixture.Must(json.Marshal(all)))
	}
	c.must(await(c.compute.NewVirtualMachineScaleSetVMsClient().BeginReimage(ctx, group, set, "0", nil)))
	c.happened("reimage "+first, "run "+first)
	c.must(c.CheckExposed())

	c.must(await(c.begin("whole", whole, "1")))
	c.happened("destroy " + second)
	lost := c.CheckExposed()
	for _, kind := range []string{"networkSecurityGroups", "routeTables", "loadBalancers", "networkInterfaces", "virtualMachineScaleSets"} {
		if lost == nil || !strings.Contains(lost.Error(), kind) {
			t.Errorf("sending %s again has erased nothing: %v", kind, lost)
		}
	}

	gone := armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: to.SliceOfPtrs("0")}
	c.must(await(sets.BeginDeleteInstances(ctx, group, set, gone, nil)))
	c.happened("destroy " + first)
	c.refused(await(sets.BeginDeleteInstances(ctx, group, set, gone, nil)), "not an active")
	if capacity := *fixture.Must(sets.Get(ctx, group, set, nil)).SKU.Capacity; capacity != 0 {
		t.Errorf("the capacity is %d", capacity)
	}
}

func TestDisksAndInterfacesOutliveTheirMachine(t *testing.T) {
	c, whole := deployed(t)
	machines, ctx, before := c.compute.NewVirtualMachinesClient(), t.Context(), c.host(master)
	vm := fixture.Must(machines.Get(ctx, group, master, nil)).VirtualMachine
	system, data := vm.Properties.StorageProfile.OSDisk, vm.Properties.StorageProfile.DataDisks[0]
	c.refused(await(c.compute.NewDisksClient().BeginDelete(ctx, group, *data.Name, nil)), "OperationNotAllowed")
	c.refused(await(c.resources.NewClient().BeginDeleteByID(ctx, *vm.Properties.NetworkProfile.NetworkInterfaces[0].ID, "2024-01-01", nil)), "NicInUse")
	if nic := fixture.Must(json.Marshal(c.services.Show(*vm.Properties.NetworkProfile.NetworkInterfaces[0].ID))); !strings.Contains(string(nic), "/inboundNatRules/SSH-") {
		t.Errorf("the interface is shown without its NAT rule: %s", nic)
	}
	vm.Properties.OSProfile.AdminUsername = new("another")
	c.refused(await(machines.BeginCreateOrUpdate(ctx, group, master, vm, nil)), "PropertyChangeNotAllowed")

	c.must(await(machines.BeginDelete(ctx, group, master, nil)))
	c.happened("destroy " + master)
	c.must(await(c.compute.NewDisksClient().BeginDelete(ctx, group, *system.Name, nil)))
	c.refused(await(c.begin("again", whole.only(deployment.MachineType), "1")), "Only CreateOption.Attach")
	system.Name, system.ManagedDisk.ID, data.CreateOption = nil, nil, new(armcompute.DiskCreateOptionTypesAttach)
	c.must(await(machines.BeginCreateOrUpdate(ctx, group, master, vm, nil)))
	c.happened("boot " + master)
	if now := c.host(master); now.Address != before.Address || now.Lasting[0] != before.Lasting[0] || now.VM.UniqueID == before.VM.UniqueID {
		t.Errorf("it was %+v, and is %+v", before, now)
	}
}

func TestAnAccountChecksSignatures(t *testing.T) {
	c, ctx := newCloud(t), t.Context()
	accounts := c.storage.NewAccountsClient()
	c.must(await(accounts.BeginCreate(ctx, group, "files", armstorage.AccountCreateParameters{Location: new("westus2")}, nil)))
	site := *fixture.Must(accounts.GetProperties(ctx, group, "files", nil)).Properties.PrimaryEndpoints.Blob
	key := fixture.Must(azblob.NewSharedKeyCredential("files", *fixture.Must(accounts.ListKeys(ctx, group, "files", nil)).Keys[0].Value))
	blobs := fixture.Must(azblob.NewClientWithSharedKeyCredential(site, key, &azblob.ClientOptions{ClientOptions: policy.ClientOptions{Transport: c.ground}}))
	_, err := blobs.CreateContainer(ctx, "agents", &azblob.CreateContainerOptions{Access: new(azblob.PublicAccessTypeBlob)})
	c.refused(err, "PublicAccessNotPermitted")
	fixture.Must(blobs.CreateContainer(ctx, "agents", nil))
	fixture.Must(blobs.UploadBuffer(ctx, "agents", "agent", []byte("program"), nil))

	soon := time.Now().Add(time.Hour)
	sign := func(v sas.BlobSignatureValues) string {
		signed := fixture.Must(v.SignWithSharedKey(key))
		return signed.Encode()
	}
	good := sign(sas.BlobSignatureValues{ContainerName: "agents", Permissions: "r", ExpiryTime: soon})
	ofAccount := fixture.Must(sas.AccountSignatureValues{Permissions: "r", ResourceTypes: "o", ExpiryTime: soon}.SignWithSharedKey(key))
	listed := fixture.Must(accounts.ListServiceSAS(ctx, group, "files", armstorage.ServiceSasParameters{
		CanonicalizedResource: new("/blob/files/agents"), Resource: new(armstorage.SignedResourceC), Permissions: new(armstorage.PermissionsR), SharedAccessExpiryTime: &soon,
	}, nil))
	for query, want := range map[string]int{
		*listed.ServiceSasToken: 200,
		good:                    200, ofAccount.Encode(): 200, "": 401, strings.Replace(good, "sp=r", "sp=rw", 1): 403,
		sign(sas.BlobSignatureValues{ContainerName: "agents", BlobName: "agent", Permissions: "r", ExpiryTime: soon}):  200,
		sign(sas.BlobSignatureValues{ContainerName: "agents", BlobName: "other", Permissions: "r", ExpiryTime: soon}):  403,
		sign(sas.BlobSignatureValues{ContainerName: "agents", Permissions: "w", ExpiryTime: soon}):                     403,
		sign(sas.BlobSignatureValues{ContainerName: "agents", Permissions: "r", ExpiryTime: soon.Add(-2 * time.Hour)}): 403,
	} {
		response := fixture.Must(c.Do(fixture.Must(http.NewRequest(http.MethodGet, site+"agents/agent?"+query, nil)))) //nolint:bodyclose // on the next line
		if c.must(response.Body.Close()); response.StatusCode != want {
			t.Errorf("?%s: %d, want %d", query, response.StatusCode, want)
		}
	}
}
