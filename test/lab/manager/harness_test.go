//go:build linux

package manager_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armdeployments"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"

	"keelson/test/armexpand"
	"keelson/test/fixture"
	"keelson/test/lab/azure"
	"keelson/test/lab/command"
	"keelson/test/lab/deployment"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
	"keelson/test/lab/manager"
)

const (
	group  = "other-than-lab"
	master = "k8s-master-15517140-0"
	set    = "k8s-workers-15517140-vmss"
)

var engine armexpand.Engine

func TestMain(m *testing.M) {
	defer engine.Close()
	m.Run()
}

// A ground has machines that are only names, and hands requests straight to the services.
type ground struct {
	services *azure.Services

	mu     sync.Mutex
	sites  map[string]http.Handler
	hosts  map[string]layout.Machine
	events []string
	// script decides how a host's extension ends.
	script func(host string) command.Result
}

func (g *ground) note(event string, m layout.Machine) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.Name != "" {
		g.hosts[m.Name] = m
	}
	if event != "" {
		g.events = append(g.events, event)
	}
	return nil
}

func (g *ground) Serve([]byte) (map[string]string, error) { return nil, nil }
func (g *ground) Connect(layout.Network) error            { return nil }
func (g *ground) Boot(m layout.Machine) error             { return g.note("boot "+m.Name, m) }
func (g *ground) Change(_, m layout.Machine) error        { return g.note("", m) }
func (g *ground) Reimage(name string, _ bool) error       { return g.note("reimage "+name, layout.Machine{}) }
func (g *ground) Reboot(name string) error                { return g.note("reboot "+name, layout.Machine{}) }
func (g *ground) Destroy(name string) error               { return g.note("destroy "+name, layout.Machine{}) }

func (g *ground) Show(l layout.Layout) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sites = g.services.Update(l.Cloud, l.Machines)
	return nil
}

func (g *ground) Run(name string, _ ...string) (command.Result, error) {
	err := g.note("run "+name, layout.Machine{})
	g.mu.Lock()
	script := g.script
	g.mu.Unlock()
	if script == nil {
		return command.Result{}, err
	}
	return script(name), err
}

func (g *ground) setScript(script func(string) command.Result) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.script = script
}

func (g *ground) host(name string) layout.Machine {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hosts[name]
}

// Do leaves out Retry-After, for which the SDK's pollers would sleep.
func (g *ground) Do(r *http.Request) (*http.Response, error) {
	g.mu.Lock()
	site := g.sites["https://"+r.URL.Host]
	g.mu.Unlock()
	if site == nil {
		return nil, fmt.Errorf("there is no site %s", r.URL.Host)
	}
	received, w := r.Clone(r.Context()), httptest.NewRecorder()
	received.Header = http.Header{"Content-Length": {fmt.Sprint(r.ContentLength)}}
	for name, values := range r.Header {
		received.Header[http.CanonicalHeaderKey(name)] = values
	}
	if received.Body == nil {
		received.Body = http.NoBody
	}
	site.ServeHTTP(w, received)
	response := w.Result()
	response.Request = r
	response.Header.Del("Retry-After")
	return response, nil
}

// A cloud is the manager, with the SDK as its client.
type cloud struct {
	*testing.T
	*ground
	*manager.Manager
	compute     *armcompute.ClientFactory
	deployments *armdeployments.ClientFactory
	resources   *armresources.ClientFactory
	storage     *armstorage.ClientFactory
}

func newCloud(t *testing.T) cloud {
	g := &ground{services: azure.New(func(*http.Request) netip.Addr { return layout.Operator }), hosts: map[string]layout.Machine{}}
	c := cloud{T: t, ground: g, Manager: manager.New(g, g.services, &engine, t.Output())}
	c.must(c.Alter(func(s *deployment.Subscription) error { return s.Prepare(layout.Premises{}) }))
	options := arm.ClientOptions{ClientOptions: policy.ClientOptions{Transport: g, Retry: policy.RetryOptions{MaxRetries: -1}}}
	login := fixture.Must(azidentity.NewClientSecretCredential(layout.Tenant, layout.OperatorLogin.ClientID, layout.OperatorLogin.Secret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options.ClientOptions}))
	c.compute = fixture.Must(armcompute.NewClientFactory(layout.Subscription, login, &options))
	c.deployments = fixture.Must(armdeployments.NewClientFactory(layout.Subscription, login, &options))
	c.resources = fixture.Must(armresources.NewClientFactory(layout.Subscription, login, &options))
	c.storage = fixture.Must(armstorage.NewClientFactory(layout.Subscription, login, &options))
	_, err := c.resources.NewResourceGroupsClient().Get(t.Context(), group, nil)
	c.refused(err, "ResourceGroupNotFound")
	fixture.Must(c.resources.NewResourceGroupsClient().CreateOrUpdate(t.Context(), group, armresources.ResourceGroup{Location: new("westus2")}, nil))
	return c
}

func (c cloud) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c cloud) refused(err error, texts ...string) {
	c.Helper()
	if _, fromAzure := errors.AsType[*azcore.ResponseError](err); !fromAzure || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		c.Fatalf("got %v, want a refusal with %q", err, texts)
	}
}

// happened checks, in any order, what has been done to machines since the last check.
func (c cloud) happened(want ...string) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := slices.Sorted(slices.Values(c.events)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		c.Errorf("got %q, want %q", got, want)
	}
	c.events = nil
}

func await[T any](poller *runtime.Poller[T], err error) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err == nil {
		_, err = poller.PollUntilDone(ctx, &runtime.PollUntilDoneOptions{Frequency: 5 * time.Millisecond})
	}
	return err
}

// A template is the minimal example's, or a part of it.
type template struct {
	Template   map[string]any
	Parameters map[string]*armdeployments.DeploymentParameter
}

func minimal(t *testing.T) template {
	if testing.Short() {
		t.Skip("-short leaves out ARM's engine")
	}
	if _, err := engine.Expand(armexpand.Request{}); errors.Is(err, armexpand.ErrUnavailable) {
		fixture.Skip(t, err.Error())
	}
	d := fixture.Must(deployment.Open(fixture.Must(layout.Read(labtest.Generate(t, "examples/minimal.json")))))
	d.UseAgent("https://agents.test", strings.Repeat("0", 64))
	var body struct{ Properties template }
	if err := json.Unmarshal(fixture.Must(d.Body()), &body); err != nil {
		t.Fatal(err)
	}
	return body.Properties
}

// only returns the resources of some types, which then depend on nothing.
func (p template) only(kinds ...string) template {
	var part template
	_ = json.Unmarshal(fixture.Must(json.Marshal(p)), &part) // a copy
	part.Template["resources"] = slices.DeleteFunc(part.Template["resources"].([]any), func(r any) bool {
		delete(r.(map[string]any), "dependsOn")
		return !slices.Contains(kinds, r.(map[string]any)["type"].(string))
	})
	return part
}

func (c cloud) begin(name string, p template, tag string) (*runtime.Poller[armdeployments.DeploymentsClientCreateOrUpdateResponse], error) {
	p.Parameters["forceUpdateTag"] = &armdeployments.DeploymentParameter{Value: tag}
	return c.deployments.NewDeploymentsClient().BeginCreateOrUpdate(c.Context(), group, name, armdeployments.Deployment{
		Properties: &armdeployments.DeploymentProperties{Mode: new(armdeployments.DeploymentModeIncremental), Template: p.Template, Parameters: p.Parameters},
	}, nil)
}

func (c cloud) instances() []*armcompute.VirtualMachineScaleSetVM {
	return fixture.Must(c.compute.NewVirtualMachineScaleSetVMsClient().NewListPager(group, set, nil).NextPage(c.Context())).Value
}
