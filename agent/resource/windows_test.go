package resource

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
	"keelson/agent/wait"
	"keelson/agent/windows"
	"keelson/agent/windows/windowstest"
	"keelson/certs"
	"keelson/test/fixture"
)

var ownAddress = netip.MustParseAddr("10.240.0.4")

// onWindows is a fake Windows, with its files in a folder.
type onWindows struct {
	*windowstest.Machine
	t    *testing.T
	host *host.Host
}

func newWindows(t *testing.T) onWindows {
	m := windowstest.New(ownAddress)
	return onWindows{m, t, &host.Host{Root: t.TempDir(), Log: zap.NewNop(), Windows: m}}
}

// run settles resources in order, and checks what that did to the machine.
func (w onWindows) run(ctx context.Context, did string, resources ...plan.Resource) *plan.Result {
	w.t.Helper()
	w.Did = nil
	result := plan.Runner{Host: w.host, Watcher: unwatched{}}.Run(ctx, &plan.Plan{Steps: []plan.Step{{ID: "all", Resources: resources}}})
	if got := strings.Join(w.Did, ", "); got != did {
		w.t.Fatalf("it did: %s\n   want: %s\n%+v", got, did, result.Failure)
	}
	return result
}

// settles is a run that succeeds, and a second that changes nothing.
func (w onWindows) settles(did string, resources ...plan.Resource) {
	w.t.Helper()
	first, second := w.run(w.t.Context(), did, resources...), w.run(w.t.Context(), "", resources...)
	if first.Failure != nil || first.Warnings != nil || second.Changed != 0 {
		w.t.Fatalf("%+v, then %+v", first, second)
	}
}

var answers = func(context.Context) error { return nil }

func newNode() []plan.Resource {
	kubelet := WindowsService{Name: "kubelet", Program: "/k/kubelet.exe", Healthy: answers}
	return slices.Concat(WindowsBoot(), kubelet.Install(), []plan.Resource{
		WindowsFeature{Name: "Containers", Service: "hns"}, WindowsReboot{Before: "the kubelet starts", Feature: "Containers", Kubelet: kubelet.Name},
		HNSNetwork{Name: "pods", Type: "L2Bridge", Subnet: netip.MustParsePrefix("10.244.7.0/24"), Address: ownAddress}, kubelet,
	})
}

const registers = "register keelson-provision, register keelson-reboot, register kubelet, "

func TestWindowsRebootsOnceAndResumes(t *testing.T) {
	w := newWindows(t)
	for _, did := range []string{registers + "ask DISM, install Containers, start keelson-reboot", "ask DISM"} {
		if r := w.run(t.Context(), did, newNode()...); r.ExitCode != 0 || r.Postponed == nil || r.Postponed.ID != failure.RebootPending.ID {
			t.Fatalf("%+v", r)
		}
	}
	if boot := w.Services[windows.BootService]; !boot.AtBoot || boot.Retries == nil || w.Services["kubelet"].AtBoot || w.Services[windows.RebootService].Retries != nil {
		t.Errorf("at boot, only the agent may start: %+v", boot)
	}
	w.Boot()
	w.settles("ask DISM, ask DISM, create network pods, start kubelet", newNode()...)

	// A boot may lose the network.
	w.Boot()
	clear(w.Networks)
	w.settles("create network pods, start kubelet", newNode()...)
}

func TestWindowsDoesNotRebootForNothing(t *testing.T) {
	w := newWindows(t)
	w.Features["Containers"] = windows.Pending
	w.Boot()
	w.settles(registers+"ask DISM, create network pods, start kubelet", newNode()...)

	// Nor unasked, once it may have pods.
	w.NeedsReboot["Hyper-V"] = true
	r := w.run(t.Context(), "ask DISM, install Hyper-V", WindowsFeature{Name: "Hyper-V", Service: "vmms"}, WindowsReboot{Feature: "Hyper-V", Kubelet: "kubelet"})
	if r.Postponed != nil || len(r.Warnings) != 1 || r.Warnings[0].ID != failure.RebootLeft.ID {
		t.Errorf("%+v", r)
	}

	// Nor for another feature, whose step has yet to find that this boot has finished it.
	w.Boot()
	w.settles("start kubelet", newNode()...)
}

func TestWindowsDoesNotRebootForEver(t *testing.T) {
	w := newWindows(t)
	w.run(t.Context(), registers+"ask DISM, install Containers, start keelson-reboot", newNode()...)
	var last *plan.Result
	for _, did := range []string{"ask DISM, start keelson-reboot", "ask DISM, start keelson-reboot", "ask DISM", "ask DISM"} {
		w.Boot()
		w.Features["Containers"] = windows.Pending
		last = w.run(t.Context(), did, newNode()...)
	}
	if last.Failure == nil || last.Failure.ID != failure.RebootFailed.ID || !strings.Contains(last.Failure.Evidence, "after 3 reboots") {
		t.Errorf("%+v", last)
	}
}

func TestARefusalOfHNSIsTheRunsFailure(t *testing.T) {
	w := newWindows(t)
	w.NeedsReboot["Containers"] = false
	w.Refuse = func(change string) error {
		if strings.HasPrefix(change, "create network") {
			return errors.New("Element not found. (0x490)")
		}
		return nil
	}
	r := w.run(wait.Once(t.Context()), registers+"ask DISM, install Containers", newNode()...)
	if r.ExitCode != 247 || !strings.Contains(r.Failure.Evidence, "creating the network pods: Element not found") {
		t.Errorf("%+v", r.Failure)
	}

	// One that passes is waited out.
	w.Refuse = func(string) error { w.Refuse = nil; return errors.New("the adapter is being bound") }
	w.settles("create network pods, start kubelet", newNode()...)
}

func TestTheHostRoutesForItsPods(t *testing.T) {
	w := newWindows(t)
	w.Services["hns"] = &windows.Service{}
	network := HNSNetwork{Name: "pods", Type: "L2Bridge", Subnet: netip.MustParsePrefix("10.244.7.0/24"), Address: ownAddress, HostEndpoint: true}
	route := HostRoute{To: netip.MustParseAddr("192.0.2.9"), Address: ownAddress}
	const forwards = "forward on vEthernet (pods_ep), forward on vEthernet (Ethernet 2), route to 192.0.2.9"
	w.settles("create network pods, attach pods_ep, "+forwards, network, route)
	if made := w.Networks["pods"]; made.Gateway.String() != "10.244.7.1" || w.Adapters[netip.MustParseAddr("10.244.7.2")] == nil {
		t.Errorf("%+v", made)
	}
	w.Boot()
	w.settles(forwards, network, route)
	network.Subnet = netip.MustParsePrefix("10.244.8.0/24")
	w.settles("delete network pods, create network pods, attach pods_ep, forward on vEthernet (pods_ep)", network, route)
	w.settles("delete network pods", Without(network))
}

func TestAServiceRestartsOnlyForWhatItReads(t *testing.T) {
	w := newWindows(t)
	runtime := WindowsService{Name: "containerd", Program: "/k/containerd.exe", Names: []plan.Ref{{Path: "/k/config.toml"}}, Healthy: answers}
	kubelet := WindowsService{Name: "kubelet", Program: "/k/kubelet.exe", Healthy: answers}
	with := func(text string) []plan.Resource {
		return slices.Concat([]plan.Resource{File{Path: "/k/config.toml", Content: []byte(text), Access: Public}}, runtime.Install(), kubelet.Install(), []plan.Resource{runtime, kubelet})
	}
	w.settles("register containerd, register kubelet, start containerd, start kubelet", with("a")...)
	kubelet.Args = []string{"--v=2"}
	w.settles("stop kubelet, start kubelet", with("a")...)

	w.Services["theirs"] = &windows.Service{ServiceConfig: windows.ServiceConfig{Name: "theirs", Needs: []string{"containerd"}}, State: windows.Running}
	// A run that ends between the file and the restart leaves that to the next.
	w.Refuse = func(string) error { return errors.New("access is denied") }
	if r := w.run(t.Context(), "", with("b")...); r.ExitCode != failure.ServiceFailed.Exit {
		t.Errorf("%+v", r.Failure)
	}
	w.Refuse = nil
	w.settles("stop theirs, stop containerd, start containerd, start theirs", with("b")...)

	w.Services["kubelet"].Disabled, w.Services["containerd"].Retries = true, nil
	w.settles("register containerd, register kubelet", with("b")...)
	w.Services["kubelet"].Needs = []string{"containerd"}
	w.settles("register kubelet", with("b")...)
}

func TestACrashIsSeenAfterWindowsHasRestartedTheService(t *testing.T) {
	w := newWindows(t)
	kubelet := WindowsService{Name: "kubelet", Fails: failure.KubeletFailed, Healthy: func(context.Context) error {
		log := windows.Note(time.Now(), windows.Started) + "Error: planted\nusage\n" + windows.Note(time.Now().Add(time.Second), windows.Failed+"exit status 1") + windows.Note(time.Now(), windows.Started) + "starting\n"
		return errors.Join(w.host.WriteFile(windows.LogFile("kubelet"), []byte(log), Public), wait.Transient(errors.New("refused")))
	}}
	if r := w.run(t.Context(), "register kubelet, start kubelet", append(kubelet.Install(), kubelet)...); r.ExitCode != 34 || r.Failure.Evidence != "kubelet: Error: planted" {
		t.Errorf("%+v", r.Failure)
	}
}

func TestWindowsSettingsAreTakenBackAsTheyWere(t *testing.T) {
	w := newWindows(t)
	theirs, ours := fixture.Authority(certs.EtcdCA).Certificate, fixture.Authority(certs.ClusterCA).Certificate
	w.Roots[string(inDER([]byte(theirs))[0])], w.Values[`Key\Old`] = true, windows.Value{Number: 7}
	w.Services["sshd"] = &windows.Service{ServiceConfig: windows.ServiceConfig{Name: "sshd"}}
	rule := FirewallRule{Rule: windows.Rule{Name: "r", Block: true, Protocol: windows.TCP, RemoteAddresses: "192.0.2.1,10.0.0.0/8,2001:db8::1"}}
	all := []plan.Resource{WindowsTrust{theirs + ours}, RegistryValue{Key: "Key", Name: "Old"}, RegistryValue{Key: "Key", Name: "New"}, rule, BuiltinService{Name: "sshd"}, WholeDrive{}}
	w.settles("add root, set Old, set New, add rule r, configure sshd, start sshd, grow C:", all...)

	readBack := rule.Rule
	readBack.LocalPorts, readBack.RemoteAddresses = "*", "10.0.0.0/255.0.0.0,192.0.2.1/255.255.255.255,2001:db8::1-2001:db8::1"
	w.Rules["r"] = readBack
	w.settles("", all...)
	readBack.Disabled = true
	w.Rules["r"], w.Disk = readBack, 2*w.Disk
	w.settles("delete rule r, add rule r, grow C:", all...)

	var none []plan.Resource
	for _, r := range all[:len(all)-1] {
		none = append(none, Without(r))
	}
	w.settles("delete root, set Old, unset New, delete rule r, stop sshd, configure sshd", none...)
	if len(w.Roots) != 1 || !w.Roots[string(inDER([]byte(theirs))[0])] || w.Values[`Key\Old`].Number != 7 {
		t.Errorf("%d roots, and %v", len(w.Roots), w.Values)
	}
}

func TestANodeWorksWithoutABuiltinService(t *testing.T) {
	r := newWindows(t).run(t.Context(), "configure sshd", BuiltinService{Name: "sshd"})
	if r.Failure != nil || len(r.Warnings) != 1 || r.Warnings[0].ID != failure.ServiceFailed.ID {
		t.Errorf("%+v", r)
	}
}
