//go:build linux

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/agent/config"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
	"keelson/test/lab/supply"
	"keelson/test/lab/web"
	"keelson/test/release"
)

const (
	packaging = "../../packaging/"
	// shippedURL serves the deb, and an agent of another release than the template's.
	shippedURL = "https://files.lab.test/"
	// holdFile keeps a worker's extension between installing its agent and running it.
	holdFile = "/run/hold"
)

// A shipment is a deployed cluster whose hosts become nodes from built artifacts.
type shipment struct {
	lab               *lab.Lab
	deb, agent, other web.File
	// The hosts are the master, two for the baked image, and one for cloud-init's prefetch.
	master, overlapped *lab.Host
	clones             []*lab.Host
	image              lab.Image
}

// TestPackagesBakedImagesAndCloudInit has one cluster. Each part builds on those before.
func TestPackagesBakedImagesAndCloudInit(t *testing.T) {
	l, ctx := labtest.Start(t), t.Context()
	agent, other := labtest.Program(t, "agent"), filepath.Join(t.TempDir(), "agent")
	must(t, os.WriteFile(other, append(fixture.Must(os.ReadFile(agent)), "another release"...), 0o700))
	s := &shipment{lab: l, deb: fixture.Must(web.NewFile(release.AgentDeb(t, agent))), agent: fixture.Must(web.NewFile(agent)), other: fixture.Must(web.NewFile(other))}

	const hook = "agentPoolProfiles[0].hooks.preProvision[0]."
	must(t, l.Deploy(ctx, labtest.Generate(t, "examples/minimal.json", "--set", "agentPoolProfiles[0].count=3", "--set", hook+"name=hold",
		"--set", hook+"script=touch /run/held; while [ -e "+holdFile+" ]; do sleep 0.1; done"), lab.Bare("workers")))
	must(t, l.Publish(ctx, web.Catalog{shippedURL + "agent.deb": s.deb, shippedURL + "agent": s.other}))
	hosts := fixture.Must(l.Hosts(ctx))
	s.master, s.clones, s.overlapped = hosts[0], hosts[1:3], hosts[3]

	for _, part := range []struct {
		name   string
		run    func(*testing.T)
		needed bool
	}{
		{"cloud-init provisions the master from the example", s.cloudInitProvisions, true},
		{"the extension overtakes cloud-init's prefetch", s.extensionOvertakes, false},
		{"a host installs the deb and is baked, and its disk has no identity", s.bake, true},
		{"two clones join with every publisher off", s.clonesJoin, true},
		{"nodes outlive their package", s.packageGoes, false},
	} {
		if !t.Run(part.name, part.run) && part.needed {
			return
		}
	}
}

// description is the workers', with the image of the lab's own pods.
func (s *shipment) description() []byte {
	d := fixture.Must(steps.Describe(fixture.Must(config.Parse(s.overlapped.Config)), fixture.Must(config.Parse(s.master.Config))))
	d.Pull = append(d.Pull, supply.Busybox)
	return d.Marshal()
}

// script runs one of Packer's provisioning scripts.
func (n node) script(name string, args ...string) lab.Result {
	must(n.t, n.WriteFile(n.t.Context(), "/dev/shm/"+name, fixture.Must(os.ReadFile(packaging+"packer/"+name)), 0o700))
	return fixture.Must(n.Run(n.t.Context(), append([]string{"timeout", "180", "sh", "/dev/shm/" + name}, args...)...))
}

// identity is what no two machines may share. The SSH server makes its key at the first connection.
func (n node) identity() map[string]string {
	return map[string]string{
		"machine id": n.sh("cat /etc/machine-id"),
		"host key":   n.sh("ssh-keyscan -T 60 -t ed25519 127.0.0.1 2>/dev/null | cut -d ' ' -f 3"),
	}
}

func (s *shipment) bake(t *testing.T) {
	const folder, signature, password = "/dev/shm/keelson-bake", "Pl4ntedSignature", "Pl4ntedPassword"
	const proxy = "http://baker:" + password + "@proxy.lab.test:3128"
	ctx := t.Context()
	must(t, s.lab.ServeProxy(ctx, web.Proxy{URL: proxy, Optional: true}))
	baker := node{fixture.Must(s.lab.AddHost(ctx, layout.Machine{Name: "baker", Bare: true, Address: netip.MustParseAddr("100.64.0.5")})), t}
	baker.sh("rm " + manifests.Agent)
	before := baker.identity()
	bake := func(digest string) lab.Result {
		must(t, baker.WriteFile(ctx, folder+"/agent.url", []byte(shippedURL+"agent.deb?sig="+signature), 0o600))
		must(t, baker.WriteFile(ctx, folder+"/prefetch.yaml", fmt.Appendf(s.description(), "proxy: {https: %q}\n", proxy), 0o600))
		return baker.script("bake.sh", folder, digest)
	}
	if run := bake(s.other.SHA256); run.ExitCode != 31 || baker.sh("command -v agent || ls -A /dev/shm") != "bake.sh" {
		t.Errorf("with a wrong digest, it installed the agent, kept its settings, or ended with %+v", run)
	}
	baked := bake(s.deb.SHA256)
	wantSuccess(t, baked, baker.script("seal.sh"))
	t.Log(baked.Stdout)
	if status := baker.sh("dpkg-query --show --showformat='${Status}' keelson-agent"); status != "install ok installed" || len(fixture.Must(s.lab.ProxyRequests(ctx))) == 0 {
		t.Errorf("the package is %q, or the proxy and its password were not used", status)
	}
	s.image = fixture.Must(baker.Capture(ctx))

	// The layers below these are the lab's own, and the clones show that they inherit nothing from them.
	written := []string{s.image.Layers[0], s.image.Containerd}
	search := func(args ...string) string {
		cmd := exec.CommandContext(ctx, "grep", slices.Concat([]string{"--recursive", "--files-with-matches", "--devices=skip"}, args, written)...)
		cmd.Env = []string{"LC_ALL=C"}
		found := fixture.Must(lab.Capture(cmd))
		if found.ExitCode > 1 {
			t.Fatal(found.Stderr)
		}
		return found.Stdout
	}
	worker := fixture.Must(config.Parse(s.overlapped.Config))
	_, token, _ := strings.Cut(worker.BootstrapToken.Reveal(), ".")
	authority := strings.Split(worker.Cluster.CACertificate, "\n")[5]
	const control = "Package: keelson-agent" // which shows that the search looks in the right place
	secrets := strings.Join(append(slices.Collect(maps.Values(before)), signature, password, token, authority), "\n")
	if found := search("--fixed-strings", "-e", secrets); found != "" || search("-I", "--fixed-strings", "-e", control) == "" {
		t.Errorf("the disk has no package, or has an identity or a secret in:\n%s", found)
	}
	if found := search("-I", "-E", "-e", "BEGIN [A-Z ]*PRIVATE KEY"); found != "" {
		t.Errorf("the disk has keys in:\n%s", found)
	}
}

// switchOff makes every site that serves programs or images refuse connections.
func (s *shipment) switchOff(t *testing.T) {
	sites := map[string]bool{lab.AgentURL + "/": true, shippedURL: true}
	needs := steps.Needs(fixture.Must(config.ParsePrefetch(s.description())), "amd64")
	for _, download := range needs.Downloads {
		sites["https://"+fixture.Must(url.Parse(download.URL)).Host+"/"] = true
	}
	for _, image := range needs.Images {
		registry, _, _ := strings.Cut(image, "/")
		sites["https://"+registry+"/"] = true
	}
	for site := range sites {
		must(t, s.lab.SetFault(t.Context(), site, web.Off))
		if said := (node{s.master, t}).sh("curl -sS --max-time 30 -o /dev/null " + site + " 2>/dev/null || echo $?"); said != "7" {
			t.Errorf("curl ends with %q at %s, and not with a refused connection", said, site)
		}
	}
	t.Log("switched off:", slices.Sorted(maps.Keys(sites)))
}

func (s *shipment) clonesJoin(t *testing.T) {
	ctx := t.Context()
	s.switchOff(t)
	for _, h := range s.clones {
		must(t, h.ReimageFrom(ctx, s.image))
		n := node{h, t}
		if run := n.agent("status"); !strings.Contains(run.Stdout, "unprovisioned") || n.sh("pgrep -l 'containerd|kubelet' || find /var/lib/containerd -maxdepth 2 -name uuid") != "" {
			t.Errorf("a clone runs something, has containerd's id, or has the status %+v", run)
		}
	}
	first, second := node{s.clones[0], t}, node{s.clones[1], t}
	ran := make(chan lab.Result, 1)
	go func() { ran <- first.boundedExtension() }()
	wantSuccess(t, s.prefetchDuringExtension(second), <-ran)
	must(t, s.lab.Check(ctx))

	var identities []map[string]string
	for _, n := range []node{first, second} {
		identity := n.identity()
		identity["containerd's id"] = n.sh("ctr version | sed -n 's/ *UUID: //p'")
		identity["client key"] = n.sh("openssl pkey -pubout -in " + manifests.KubeletClientFile)
		identity["serving key"] = n.sh("f=" + manifests.KubeletServerFile + "; timeout 60 sh -c \"until test -e $f; do sleep 0.2; done\"; openssl pkey -pubout -in $f")
		for _, field := range []string{"metadata.uid", "spec.podCIDR", "status.nodeInfo.machineID"} {
			identity[field] = node{s.master, t}.kubectl("get node " + n.Name + " -o jsonpath={." + field + "}")
		}
		identities = append(identities, identity)
	}
	for what, one := range identities[0] {
		if two := identities[1][what]; one == two || one == "" || two == "" {
			t.Errorf("the clones' %s: %q and %q", what, one, two)
		}
	}
	t.Log("the clones differ in", slices.Sorted(maps.Keys(identities[0])))
	if run := first.script("seal.sh"); run.ExitCode != 2 || first.sh("cat /etc/machine-id") != identities[0]["machine id"] {
		t.Errorf("sealing a node ended with %+v", run)
	}
}

func (s *shipment) packageGoes(t *testing.T) {
	ctx, master, worker := t.Context(), node{s.master, t}, node{s.clones[0], t}
	defer showLogsOnFailure(t, master, worker)
	master.kubectl("create configmap precious --from-literal=word=kept")
	for _, n := range []node{master, worker} {
		state := func() string {
			return fmt.Sprint(n.processes(), n.sh(`systemctl show --value --property=InvocationID `+manifests.AdmitUnit+`
				find /etc/keelson /etc/kubernetes /etc/systemd/system /usr/local/bin /opt/cni /var/lib/keelson/artifacts ! -type d -printf '%p %i %s %T@\n' | sort`))
		}
		before := state()
		n.sh("test -x /usr/bin/agent")
		for _, removal := range []string{"apt-get remove --yes keelson-agent", "dpkg --purge keelson-agent", "apt-get autoremove --purge --yes"} {
			if n.sh(removal + "; test ! -e /usr/bin/agent"); state() != before {
				t.Errorf("after %s, %s has\n%s\nand not\n%s", removal, n.Name, state(), before)
			}
		}
	}
	if labtest.Soak() {
		must(t, cmp.Or(master.Reboot(ctx), worker.Reboot(ctx)))
		must(t, s.lab.WaitReady(ctx, master.Host, worker.Host))
	}
	eventually(t, func() error {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		_, masterErr := master.Output(ctx, "agent", "status", "--timeout=20s")
		_, workerErr := worker.Output(ctx, "agent", "status", "--timeout=20s")
		return cmp.Or(masterErr, workerErr)
	})
	if word := master.kubectl("get configmap precious -o jsonpath={.data.word}"); word != "kept" {
		t.Errorf("etcd has %q", word)
	}
	// Only agent admit approves a serving certificate.
	worker.sh("systemctl stop kubelet; rm " + manifests.KubeletKeyFolder + "/kubelet-server-*; systemctl start kubelet; timeout 120 sh -c 'until test -e " + manifests.KubeletServerFile + "; do sleep 0.2; done'")
}
