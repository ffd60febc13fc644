package azure_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"keelson/test/fixture"
	"keelson/test/lab/azure"
	"keelson/test/lab/layout"
)

const (
	arm       = "https://management.azure.com"
	group     = "/subscriptions/" + layout.Subscription + "/resourceGroups/lab"
	set       = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/masters"
	accountID = group + "/providers/Microsoft.Storage/storageAccounts/store"
	store     = "https://store.blob.core.windows.net"
	version   = "?api-version=2021-02-01"
)

var key = []byte("the account's key")

// A cloud hands each request straight to its handler, so nothing is dialled.
type cloud struct {
	*azure.Services
	sites map[string]http.Handler
	from  netip.Addr
}

func newCloud(changes ...func(*layout.Layout)) *cloud {
	var machines []layout.Machine
	for _, id := range []int{0, 7, 46} {
		machines = append(machines, layout.Machine{
			Name: fmt.Sprint("m", id), Address: netip.AddrFrom4([4]byte{10, 0, byte(id), 9}), Secondary: []netip.Addr{netip.AddrFrom4([4]byte{10, 0, byte(id), 5})},
			VM: layout.VM{ScaleSet: set, Instance: id, ResourceID: fmt.Sprint(set, "/virtualMachines/", id), UniqueID: fmt.Sprint(id), Identities: []string{"masters"}},
		})
	}
	c := &cloud{from: machines[0].Address}
	c.Services = azure.New(func(*http.Request) netip.Addr { return c.from })
	l := layout.Layout{Machines: machines, Cloud: layout.Cloud{
		ResourceManager: arm, Login: "https://login.microsoftonline.com", Audiences: []string{arm}, Resources: []layout.Resource{{ID: set}},
		Principals: []layout.Principal{
			{ClientID: "masters", ObjectID: "m", ResourceID: "masters"}, {ClientID: "workers", ObjectID: "w", ResourceID: "workers"},
			{ClientID: "owner", ObjectID: "o", Secret: "secret"}, {ClientID: "writer", ObjectID: "b", Secret: "secret"},
		},
		Assignments: []layout.Assignment{
			{ObjectID: "m", Role: layout.MachineContributor, Scope: group}, {ObjectID: "o", Role: layout.Owner, Scope: group},
			{ObjectID: "b", Role: layout.BlobDataContributor, Scope: accountID + "/blobServices/default/containers/etcd"},
		},
		Accounts: []layout.StorageAccount{{ResourceID: accountID, Name: "store", URL: store, Key: key, Containers: []string{"etcd"}}},
	}}
	for _, change := range changes {
		change(&l)
	}
	c.sites = c.Update(l.Cloud, l.Machines)
	return c
}

func (c *cloud) Do(r *http.Request) (*http.Response, error) {
	var wire bytes.Buffer
	if err := r.Write(&wire); err != nil {
		return nil, err
	}
	received, err := http.ReadRequest(bufio.NewReader(&wire))
	if err != nil {
		return nil, err
	}
	w := httptest.NewRecorder()
	c.sites[r.URL.Scheme+"://"+r.URL.Hostname()].ServeHTTP(w, received)
	response := w.Result()
	response.Request = r
	return response, nil
}

// get returns the status and the body.
func (c *cloud) get(url, header, value string) (int, string) {
	return c.send(http.MethodGet, url, "", header, value)
}

// send is get for any method. The headers are names and values in turn.
func (c *cloud) send(method, url, body string, headers ...string) (int, string) {
	r := fixture.Must(http.NewRequest(method, url, strings.NewReader(body)))
	for header := range slices.Chunk(headers, 2) {
		r.Header.Set(header[0], header[1])
	}
	response, err := c.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(fixture.Must(io.ReadAll(response.Body)))
}

func (c *cloud) metadata(route string) (int, string) {
	return c.get(azure.MetadataURL+"/metadata/"+route, "Metadata", "true")
}

func (c *cloud) bearer(resource string) string {
	_, body := c.metadata("identity/oauth2/token" + version + "&resource=" + resource)
	var reply map[string]string
	_ = json.Unmarshal([]byte(body), &reply) // no token is refused like a bad one
	return "Bearer " + reply["access_token"]
}

func (c *cloud) options() azcore.ClientOptions {
	return azcore.ClientOptions{Transport: c, Retry: policy.RetryOptions{MaxRetries: -1}}
}

func (c *cloud) asApplication(id, secret, name string) *container.Client {
	login := fixture.Must(azidentity.NewClientSecretCredential(layout.Tenant, id, secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: c.options()}))
	return fixture.Must(container.NewClient(store+"/"+name, login, &container.ClientOptions{ClientOptions: c.options()}))
}

func (c *cloud) withKey(key []byte, name string) *container.Client {
	login := fixture.Must(container.NewSharedKeyCredential("store", base64.StdEncoding.EncodeToString(key)))
	return fixture.Must(container.NewClientWithSharedKeyCredential(store+"/"+name, login, &container.ClientOptions{ClientOptions: c.options()}))
}

func expect(t *testing.T, wantStatus int, wantText string) func(int, string) {
	return func(status int, body string) {
		t.Helper()
		if status != wantStatus || !strings.Contains(body, wantText) {
			t.Errorf("got %d %s, want %d with %q", status, body, wantStatus, wantText)
		}
	}
}

func TestMetadataIsStrict(t *testing.T) {
	c := newCloud()
	expect(t, 200, `[{"privateIpAddress":"10.0.0.9","publicIpAddress":""},{"privateIpAddress":"10.0.0.5"`)(c.metadata("instance" + version))
	expect(t, 400, "api-version")(c.metadata("instance"))
	expect(t, 400, "header")(c.get(azure.MetadataURL+"/metadata/instance"+version, "Metadata", "True"))
	expect(t, 400, "format=text")(c.metadata("instance/compute/osType" + version))
	expect(t, 404, "")(c.metadata("instance/network/interface/1" + version))
	expect(t, 400, "Identity not found")(c.metadata("identity/oauth2/token" + version + "&client_id=workers&resource=" + arm))
	expect(t, 400, "invalid_resource")(c.metadata("identity/oauth2/token" + version + "&resource=https://other.test"))
	c.from = netip.MustParseAddr("10.0.0.5")
	expect(t, 403, "primary")(c.metadata("instance" + version))
}

// listed follows a listing, and returns the instances of each page.
func (c *cloud) listed() (pages [][]string) {
	for next := arm + set + "/networkInterfaces" + version; next != ""; {
		var page struct {
			NextLink string
			Value    []struct {
				Properties struct{ VirtualMachine struct{ ID string } }
			}
		}
		_, body := c.get(next, "Authorization", c.bearer(arm))
		_ = json.Unmarshal([]byte(body), &page) // a refusal is an empty page
		var ids []string
		for _, nic := range page.Value {
			ids = append(ids, path.Base(nic.Properties.VirtualMachine.ID))
		}
		pages, next = append(pages, ids), page.NextLink
	}
	return pages
}

func TestResourceManager(t *testing.T) {
	c := newCloud()
	get := func(resource, audience string) (int, string) {
		return c.get(arm+resource+version, "Authorization", c.bearer(audience))
	}
	expect(t, 200, `"instanceId":"7"`)(get(strings.ToUpper(set)+"/virtualMachines/7", arm+"/"))
	expect(t, 404, `"NotFound"`)(get(set+"/virtualMachines/8", arm))
	expect(t, 404, "ParentResourceNotFound")(get(set+"2/virtualMachines/7", arm))
	expect(t, 403, "AuthorizationFailed")(get(strings.Replace(set, "/lab/", "/lab2/", 1)+"/virtualMachines/7", arm))
	expect(t, 401, "InvalidAuthenticationTokenAudience")(get(set+"/virtualMachines/7", "https://storage.azure.com"))
	expect(t, 401, "InvalidAuthenticationToken")(c.get(arm+set+"/virtualMachines/7"+version, "Authorization", "Bearer made-up"))

	misbehave(t, c, azure.Habit{Kind: azure.ShortListing, Requests: 1})
	for _, want := range []string{"[[0]]", "[[0 46] [7]]"} {
		if got := fmt.Sprint(c.listed()); got != want {
			t.Errorf("pages = %s, want %s", got, want)
		}
	}
}

func misbehave(t *testing.T, c *cloud, habits ...azure.Habit) {
	t.Helper()
	if err := c.Misbehave(habits...); err != nil {
		t.Fatal(err)
	}
}

func TestHabitsRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCloud()
		instance := func() (int, string) { return c.metadata("instance" + version) }
		vm := func() (int, string) {
			return c.get(arm+set+"/virtualMachines/7"+version, "Authorization", c.bearer(arm))
		}

		misbehave(t, c, azure.Habit{Kind: azure.Updating, Requests: 1}, azure.Habit{Kind: azure.EmptyNetwork})
		expect(t, 410, "")(instance())
		expect(t, 200, `"interface":[]`)(instance())
		c.Behave()
		expect(t, 200, "macAddress")(instance())

		misbehave(t, c, azure.Habit{Kind: azure.RoleMissing, Requests: 1},
			azure.Habit{Kind: azure.Throttled, Service: azure.ResourceManager, Requests: 2, RetryAfter: 5 * time.Second})
		expect(t, 429, "")(vm())
		time.Sleep(4 * time.Second)
		expect(t, 429, "")(vm())
		time.Sleep(5 * time.Second)
		expect(t, 403, "AuthorizationFailed")(vm())
		expect(t, 200, "")(vm())
		if tally := c.Tally(); tally.Early != 1 || tally.Shown[azure.Throttled] != 2 {
			t.Errorf("tally = %+v, want two throttled and one early", tally)
		}
		if err := c.Misbehave(azure.Habit{Kind: azure.Updating, Service: azure.Storage}); err == nil {
			t.Error("storage took a habit of the metadata service")
		}
	})
}

func create(ctx context.Context, client *container.Client, name string) error {
	onlyNew := &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
	_, err := client.NewBlockBlobClient(name).Upload(ctx, streaming.NopCloser(strings.NewReader(name)), &blockblob.UploadOptions{AccessConditions: onlyNew})
	return err
}

func TestBlobsWithMicrosoftsClient(t *testing.T) {
	for name, connect := range map[string]func(*cloud) *container.Client{
		"a token":    func(c *cloud) *container.Client { return c.asApplication("writer", "secret", "etcd") },
		"Shared Key": func(c *cloud) *container.Client { return c.withKey(key, "etcd") },
	} {
		t.Run(name, func(t *testing.T) {
			c, ctx := newCloud(), t.Context()
			client, large := connect(c), bytes.Repeat([]byte("0123456789"), 300_000)
			fixture.Must(client.NewBlockBlobClient("s/in blocks").UploadStream(ctx, bytes.NewReader(large), nil))
			if err := errors.Join(create(ctx, client, "s/b"), create(ctx, client, "s/a"), create(ctx, client, "s/c"), create(ctx, client, "other")); err != nil {
				t.Fatal(err)
			}
			if err := create(ctx, client, "other"); !strings.Contains(fmt.Sprint(err), "BlobAlreadyExists") {
				t.Errorf("creating a blob again: %v", err)
			}
			fixture.Must(client.NewBlobClient("s/b").Delete(ctx, nil))

			var pages [][]string
			for pager := client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: new("s/")}); pager.More(); {
				var page []string
				for _, item := range fixture.Must(pager.NextPage(ctx)).Segment.BlobItems {
					page = append(page, fmt.Sprint(*item.Name, "=", *item.Properties.ContentLength))
				}
				pages = append(pages, page)
			}
			if got, want := fmt.Sprint(pages), "[[s/a=3 s/c=3] [s/in blocks=3000000]]"; got != want {
				t.Errorf("pages = %s, want %s", got, want)
			}

			fetched := make([]byte, len(large))
			fixture.Must(client.NewBlobClient("s/in blocks").DownloadBuffer(ctx, fetched, &blob.DownloadBufferOptions{BlockSize: 1 << 20}))
			if !slices.Equal(fetched, large) || len(c.Blobs()) != 4 {
				t.Errorf("the blob came back changed, or is not one of four: %v", c.Blobs())
			}
		})
	}
}

func TestStorageRefuses(t *testing.T) {
	c := newCloud()
	for _, test := range []struct {
		client *container.Client
		want   string
	}{
		{c.withKey([]byte("another key"), "etcd"), "AuthenticationFailed"},
		{c.withKey(key, "other"), "ContainerNotFound"},
		{c.asApplication("owner", "secret", "etcd"), "AuthorizationPermissionMismatch"},
		{c.asApplication("writer", "secret", "etcd2"), "AuthorizationPermissionMismatch"},
		{c.asApplication("writer", "wrong", "etcd"), "AADSTS7000215"},
		{c.asApplication("masters", "secret", "etcd"), "AADSTS700016"},
	} {
		if err := create(t.Context(), test.client, "x"); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("error = %v, want %s", err, test.want)
		}
	}
}
