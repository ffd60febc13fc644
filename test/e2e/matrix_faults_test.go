//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/config"
	"keelson/agent/etcd"
	"keelson/certs"
	"keelson/manifests"
	"keelson/steps"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/azure"
	"keelson/test/lab/labtest"
	"keelson/test/lab/web"
)

// A case's report is an issue or pull request on GitHub. docs/testing.md lists the
// reports that have no case here, and why.

// in starts each case's name with its group's, for -run.
func in(group string, faults []fault) []fault {
	for i := range faults {
		faults[i].name = group + ":" + faults[i].name
	}
	return faults
}

func workerFaults() []fault {
	return slices.Concat(in("runtime", runtimeFaults()), in("kubelet", kubeletFaults()), in("proxy", proxyFaults()),
		in("api", apiFaults()), in("dns", nameFaults()), in("download", downloadFaults()), in("host", hostFaults()))
}

func apiFaults() []fault {
	const forbidden = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403,"message":"User cannot get resource nodes"}`
	return []fault{
		{name: "the API refuses", outcome: waits, id: "api-refused", evidence: "connection refused", inject: func(v victim) { v.refuse(v.api()) }},
		{name: "the API is dropped", report: "Azure/aks-engine#3278", outcome: waits, id: "api-unreachable", evidence: "is private", inject: func(v victim) { v.drop(v.api()) }},
		{name: "the network drops everything", outcome: waits, id: "api-unreachable", evidence: "nothing answered from", inject: func(v victim) {
			v.rule("input", `iifname != "lo" drop`)
		}},
		{name: "the node's public address is not authorized", outcome: waits, id: "api-source-not-allowed", evidence: "203.0.113.0/24", inject: func(v victim) {
			names := v.masterConfig().ControlPlane.Names
			public := names[slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ".westus2.cloudapp.azure.com") })]
			v.configure(func(c *config.Node) { c.Cluster.APIServer = public })
		}},
		{name: "a worker is behind the balancer that it calls", report: "kubernetes-sigs/cluster-api-provider-azure#2434", outcome: waits, id: "api-hairpin", evidence: "frontend", inject: func(v victim) {
			v.drop(v.api())
			v.intercept(fixture.Must(url.Parse(azure.MetadataURL)).Hostname(), fmt.Sprintf(`-body={"loadbalancer":{"inboundRules":[{"frontendIpAddress":%q}]}}`, v.api()))
		}},
		{name: "large packets from the API are lost", report: "kubernetes/kubeadm#240", outcome: waits, id: "api-handshake-stalled", evidence: "MTU", inject: func(v victim) { v.loseLargePackets(v.api()) }},
		{name: "a firewall cuts TLS to the API", outcome: waits, id: "api-reset", evidence: "cut before TLS", inject: func(v victim) { v.intercept(v.api(), "-cut") }},
		{name: "a stranger answers for the API", id: "api-untrusted", evidence: `from "CN=etcd-ca"`, inject: func(v victim) { v.intercept(v.api(), v.shows(stranger(), v.api(), 0)) }},
		{name: "the API's certificate lacks its address", outcome: waits, id: "api-wrong-name", evidence: "192.0.2.1", inject: func(v victim) { v.poseAsAPI("192.0.2.1", 0) }},
		{name: "the API's certificate has expired", outcome: waits, id: "api-certificate-expired", evidence: "valid from", inject: func(v victim) { v.poseAsAPI(v.api(), longAgo) }},
		{name: "the API's certificate has not begun", report: "kubernetes/kubeadm#240", outcome: waits, id: "api-certificate-not-yet-valid", evidence: "has not begun", inject: func(v victim) { v.poseAsAPI(v.api(), tooSoon) }},
		{name: "the clock is hours behind the API's", report: "kubernetes/kubeadm#240", outcome: waits, id: "api-clock-skew", evidence: "clock is 5h0m", inject: func(v victim) {
			v.poseAsAPI(v.api(), tooSoon, "-clock=5h30s")
		}},
		{name: "the API throttles", outcome: waits, id: "api-throttled", evidence: "429", inject: func(v victim) { v.poseAsAPI(v.api(), 0, "-status=429") }},
		{name: "the API forbids", outcome: waits, id: "api-forbidden", evidence: "cannot get", inject: func(v victim) { v.poseAsAPI(v.api(), 0, "-status=403", "-body="+forbidden) }},
	}
}

func nameFaults() []fault {
	byName := func(v victim, name string) { v.configure(func(c *config.Node) { c.Cluster.APIServer = name }) }
	return []fault{
		{name: "the API's name does not exist", report: "Azure/AKS#2004", outcome: waits, id: "api-name-unresolved", evidence: "answers NXDOMAIN", inject: func(v victim) { byName(v, "nowhere.lab.test") }},
		{name: "the resolver fails", report: "Azure/AKS#2004", outcome: waits, id: "api-resolver-failed", evidence: "answers SERVFAIL", inject: func(v victim) {
			byName(v, "api.lab.test")
			v.resolver("SERVFAIL")
		}},
		{name: "the resolver is silent", outcome: waits, id: "api-resolver-failed", evidence: "does not answer", inject: func(v victim) {
			byName(v, "api.lab.test")
			v.rule("input", "udp sport 53 drop")
		}},
		{name: "a record comes late", report: "Azure/AKS#2004", outcome: mends, inject: func(v victim) { v.resolver("NXDOMAIN,SERVFAIL," + v.publisherAddress()) }},
		{name: "the stub keeps a .local name to itself", report: "Azure/AKS#2052", id: "api-stub-resolver-failed", evidence: "its upstream", inject: func(v victim) {
			byName(v, "api.corp.local")
			v.impostor("resolver", 53, "-dns=192.0.2.1")
			v.replace("/etc/resolv.conf", "nameserver 127.0.0.53\n")
			v.do(fmt.Sprintf(`mkdir -p /run/systemd/resolved.conf.d; printf '[Resolve]\nDNS=%s\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\n' >/run/systemd/resolved.conf.d/fault.conf
				systemctl start systemd-resolved`, v.Address), "systemctl stop systemd-resolved; rm -r /run/systemd/resolved.conf.d /run/systemd/resolve/*.conf")
		}},
		{name: "the publisher's name does not exist", outcome: waits, id: "outbound-name-unresolved", evidence: "answers NXDOMAIN", inject: func(v victim) {
			v.publisher()
			v.resolver("NXDOMAIN")
		}},
	}
}

func downloadFaults() []fault {
	nothingLeft := func(program string) func(victim) {
		return func(v victim) {
			v.want("find /usr/local /opt /var/cache/keelson -name '*.keelson' -o -path "+program, "")
		}
	}
	// A registry on the host's own address, whose authority the running containerd is told of.
	registry := func(v victim, flags ...string) {
		address := v.impostor("site", 5000, append(flags, v.shows(v.publicCA(), v.Address.String(), 0))...)
		folder := manifests.RegistryFolder + "/" + address
		v.do(fmt.Sprintf("mkdir -p %s; cp /etc/ssl/certs/impostor.pem %[1]s/ca.crt", folder), "rm -r "+folder)
		v.needImage(address + "/kube-proxy:1")
	}
	return []fault{
		{name: "the publisher is dropped", report: "Azure/AKS#1607", outcome: waits, id: "outbound-dropped", evidence: "(direct)", inject: func(v victim) { v.drop(v.publisherAddress()) }},
		{name: "the publisher refuses", report: "Azure/AKS#1607", outcome: waits, id: "outbound-refused", evidence: ":443", inject: func(v victim) { v.refuse(v.publisherAddress()) }},
		{name: "large packets from the publisher are lost", outcome: waits, id: "outbound-handshake-stalled", evidence: "MTU", inject: func(v victim) { v.loseLargePackets(v.publisherAddress()) }},
		{name: "a firewall cuts TLS to the publisher", outcome: waits, id: "outbound-reset", evidence: "cut before TLS", inject: func(v victim) { v.intercept(v.publisherAddress(), "-cut") }},
		{name: "the publisher's certificate is for another name", id: "outbound-wrong-name", evidence: "other.test", inject: func(v victim) {
			v.intercept(v.publisherAddress(), v.shows(v.publicCA(), "other.test", 0))
		}},
		{name: "the publisher's certificate has expired", id: "outbound-certificate-expired", evidence: "valid from", inject: func(v victim) { v.poseAsPublisher(longAgo) }},
		{name: "the clock is days ahead of the publisher's", outcome: waits, id: "outbound-clock-skew", evidence: "ahead of the server's", inject: func(v victim) { v.poseAsPublisher(longAgo, "-clock=-72h") }},
		{name: "the publisher throttles", outcome: waits, id: "outbound-throttled", evidence: "429", inject: func(v victim) { v.poseAsPublisher(0, "-status=429") }},
		{name: "the publisher forbids", id: "outbound-forbidden", evidence: "403", inject: func(v victim) { v.poseAsPublisher(0, "-status=403") }},
		{name: "the publisher lacks the plugins", id: "cni-download-failed", evidence: "404", inject: func(v victim) { v.poseAsPublisher(0, "-status=404") }, then: nothingLeft(lostPlugin)},
		{name: "a download is corrupt", id: "digest-mismatch", evidence: "expected", then: nothingLeft(manifests.Program(manifests.Kubelet)), inject: func(v victim) {
			v.lose(manifests.Kubelet, manifests.Program(manifests.Kubelet))
			location := artifactURL(v.node, manifests.Kubelet)
			must(v.t, v.matrix.SetFault(v.t.Context(), location, web.Corrupt))
			v.later(func() { must(v.t, v.matrix.SetFault(v.t.Context(), location, web.Healthy)) })
		}},
		{name: "an image does not exist", id: "image-not-found", evidence: "pause:0", inject: func(v victim) { v.needImage("registry.k8s.io/pause:0") }},
		{name: "the registry is dropped", report: "Azure/AKS#1607", outcome: waits, id: "outbound-dropped", evidence: "registry.k8s.io", inject: func(v victim) {
			v.drop(strings.Fields(v.sh("getent ahostsv4 registry.k8s.io"))[0])
			v.needImage("registry.k8s.io/pause:0")
		}},
		{name: "the registry throttles", outcome: waits, id: "outbound-throttled", evidence: "429", inject: func(v victim) { registry(v, "-status=429") }},
		{name: "the registry's issuer is unknown", id: "outbound-untrusted", evidence: `from "CN=etcd-ca"`, inject: func(v victim) {
			v.needImage(v.impostor("site", 5000, v.shows(stranger(), v.Address.String(), 0)) + "/kube-proxy:1")
		}},
	}
}

func proxyFaults() []fault {
	through := func(flags ...string) func(victim) {
		return func(v victim) {
			v.publisher()
			v.proxy(flags...)
		}
	}
	return []fault{
		{name: "only a proxy leads out", report: "Azure/AKS#5238", outcome: mends, id: "outbound-dropped", evidence: "(direct)", inject: func(v victim) {
			v.rule("output", "meta skuid 0 ip daddr %s drop", v.publisherAddress())
			v.proxy() // which the node's kept config does not have yet
		}},
		{name: "the proxy refuses the cluster's own addresses", report: "kubernetes/kubeadm#396, Azure/AgentBaker#5158", outcome: mends, inject: func(v victim) { v.proxy("-status=403") }, then: func(v victim) {
			if text := v.wantHealthy().Text(); !strings.Contains(text, v.api()+":443 (direct)") {
				v.t.Errorf("the route to the API is not shown:\n%s", text)
			}
		}},
		{name: "the proxy's password is wrong", id: "proxy-refused", evidence: "407", inject: through("-status=407")},
		{name: "the proxy cuts its tunnels", outcome: waits, id: "proxy-reset", evidence: "through the proxy", inject: through("-cut")},
		{name: "the proxy is down", outcome: waits, id: "proxy-unreachable", evidence: "connection refused", inject: func(v victim) {
			through()(v)
			v.rule("output", "tcp dport 3128 reject with tcp reset")
		}},
		{name: "the proxy's authority is not trusted", report: "Azure/AgentBaker#1926", id: "outbound-untrusted", evidence: `from "CN=etcd-ca"`, inject: func(v victim) {
			name, _ := v.publisher()
			v.proxy(v.shows(stranger(), name, 0))
		}},
	}
}

func runtimeFaults() []fault {
	const cgroupfs = "sed 's/SystemdCgroup = true/SystemdCgroup = false/' " + manifests.ContainerdConfigFile
	const otherConfig = `ExecStart=\nExecStart=/usr/local/bin/containerd --config=/run/other.toml`
	return []fault{
		{name: "containerd cannot start", id: "containerd-failed", evidence: "toml", inject: func(v victim) {
			v.sh("echo nonsense >/run/other.toml")
			v.dropIn(otherConfig)
		}},
		{name: "containerd hangs", outcome: waits, id: "containerd-slow", inject: func(v victim) {
			v.do("systemctl kill --kill-who=main --signal=STOP containerd", "systemctl kill --kill-who=main --signal=CONT containerd")
		}},
		{name: "containerd is slow to start", report: "awslabs/amazon-eks-ami#1917", outcome: mends, id: "containerd-slow", evidence: "has been starting", inject: func(v victim) {
			v.dropIn("ExecStartPre=/bin/sleep 6")
		}},
		{name: "containerd's config has another cgroup driver", report: "kubernetes/kubernetes#107892", outcome: mends, id: "cgroup-driver-mismatch", evidence: "cgroupfs", inject: func(v victim) {
			v.sh(cgroupfs + " -i; systemctl restart containerd")
		}},
		{name: "a drop-in gives containerd another cgroup driver", report: "kubernetes/kubernetes#107892", id: "cgroup-driver-mismatch", evidence: "cgroupfs", inject: func(v victim) {
			v.sh(cgroupfs + " >/run/other.toml")
			v.dropIn(otherConfig)
		}},
	}
}

func kubeletFaults() []fault {
	withFlag := func(name string) func(victim) {
		return func(v victim) { v.configure(func(c *config.Node) { setFlag(&c.Kubelet.Flags, name, "true") }) }
	}
	squat := func(port int) func(victim) {
		return func(v victim) {
			v.sh("systemctl stop kubelet")
			v.squat(port)
		}
	}
	return []fault{
		{name: "the Node was deleted", outcome: mends, id: "node-not-registered", evidence: "has no Node", inject: func(v victim) {
			must(v.t, fixture.Must(v.matrix.Client(v.t.Context())).CoreV1().Nodes().Delete(v.t.Context(), v.Name, metav1.DeleteOptions{}))
		}},
		{name: "the kubelet has a flag that was removed", report: "Azure/AKS#4604", id: "kubelet-failed", evidence: "unknown flag: --keep-terminated-pod-volumes", inject: withFlag("--keep-terminated-pod-volumes")},
		// A lab host cannot have swap of its own, nor switch the real machine's off, so it is only told of some.
		{name: "swap is on, and is not the node's to switch off", report: "kubernetes/kubeadm#610", id: "kubelet-failed", evidence: "swap on", inject: func(v victim) {
			v.do(`printf 'Filename Type Size Used Priority\n/swapfile file 1024 0 -2\n' >/run/swaps; mount --bind /run/swaps /proc/swaps`, "umount /proc/swaps")
			v.configure(func(c *config.Node) { setFlag(&c.Kubelet.Flags, "--fail-swap-on", "true") })
		}},
		// The kubelet says that it is healthy before it finds this out, and its Node is still Ready from before.
		{name: "the kubelet is to reserve more memory than there is", id: "kubelet-failed", evidence: "Node Allocatable", inject: func(v victim) {
			v.configure(func(c *config.Node) { setFlag(&c.Kubelet.Flags, "--system-reserved", "memory=100Ti") })
		}},
		{name: "the kubelet's port is taken", id: "port-in-use", evidence: "10250, and impostor (pid", inject: squat(10250)},
		{name: "the kubelet's health port is taken", id: "port-in-use", evidence: "10248, and impostor (pid", inject: squat(10248)},
		{name: "the kubelet was stopped", outcome: mends, id: "unit-stopped", evidence: "kubelet", inject: func(v victim) { v.sh("systemctl stop kubelet") }},
		{name: "the kubelet's certificate has expired", report: "Azure/aks-engine#3724", outcome: mends, id: "certificate-expired", evidence: manifests.KubeletClientFile, inject: func(v victim) {
			pair := issue(v.clusterCA(), certs.Leaf{User: "system:node:" + v.Name, Group: "system:nodes", Client: true}, longAgo)
			must(v.t, v.WriteFile(v.t.Context(), v.sh("readlink -f "+manifests.KubeletClientFile), append(pair.Certificate, pair.Key...), 0o600))
		}},
	}
}

func hostFaults() []fault {
	const awkward = `a"b\c` + plantedSecret
	return []fault{
		{name: "a disk is full", id: "disk-full", evidence: "/var/cache/keelson", inject: func(v victim) {
			v.publisher()
			v.do("mount -t tmpfs -o size=1m full /var/cache/keelson", "umount /var/cache/keelson")
		}},
		{name: "a disk is read-only", id: "disk-read-only", evidence: manifests.CNIBinFolder, inject: func(v victim) {
			v.do("rm "+lostPlugin+"; mount --bind -o ro /opt/cni/bin /opt/cni/bin", "umount --lazy /opt/cni/bin")
		}},
		{name: "the image lacks a path", id: "host-path-missing", evidence: "/opt/absent", inject: func(v victim) {
			v.configure(func(c *config.Node) { c.HostPaths = append(c.HostPaths, "/opt/absent") })
		}},
		{name: "the rules for pods were flushed", outcome: mends, id: "drifted", evidence: manifests.NetworkUnit, inject: func(v victim) { v.sh("nft delete table inet keelson") }},
		{name: "the kept config is gone", outcome: mends, id: "config-missing", evidence: steps.KeptConfig, inject: func(v victim) { v.sh("rm " + steps.KeptConfig) }},
		{name: "the kept config is damaged", outcome: mends, id: "config-invalid", inject: func(v victim) { v.sh("truncate --size=300 " + steps.KeptConfig) }},
		{name: "the config is saved as UTF-16", report: "Azure/azure-xplat-cli#1966", outcome: mends, then: func(v victim) { v.wantHealthy() }, inject: func(v victim) {
			v.configure(func(*config.Node) {})
			text := strings.ReplaceAll(string(v.config().Marshal()), "\n", "\r\n")
			must(v.t, v.WriteFile(v.t.Context(), lab.ConfigPath, fixture.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))), 0o600))
		}},
		{name: "the secret has a quote", report: "Azure/AKS#659", outcome: mends, inject: func(v victim) {
			v.configure(func(c *config.Node) {
				c.Azure.ServicePrincipal = &config.ServicePrincipal{ClientID: "another", Secret: awkward}
			})
		}, then: func(v victim) {
			var written struct{ AADClientSecret string }
			if must(v.t, json.Unmarshal([]byte(v.sh("cat "+manifests.AzureConfigFile)), &written)); written.AADClientSecret != awkward {
				v.t.Error("azure.json has another secret")
			}
		}},
		{name: "the host's name has capitals", report: "Azure/aks-engine#935", outcome: mends, then: func(v victim) { v.wantHealthy() }, inject: func(v victim) {
			v.do("hostname "+strings.ToUpper(v.Name), "hostname "+v.sh("hostname"))
		}},
		{name: "dpkg is locked, and a newer guest agent is on offer", report: "Azure/aks-engine#1538, Azure/aks-engine#771", outcome: waits, id: "packages-busy", evidence: "impostor", inject: func(v victim) {
			v.sh(withoutNft)
			v.impostor("lock", 0, "-lock=/var/lib/dpkg/lock-frontend")
		}, then: func(v victim) {
			v.lift()
			v.mustProvision()
			v.want("dpkg-query --show --showformat='${Version}' walinuxagent", "1")
		}},
		{name: "a run is interrupted", report: "Azure/AgentBaker#9027", outcome: unseen, id: "interrupted", evidence: "terminated", inject: func(v victim) {
			if run := v.signalRun("TERM"); !strings.Contains(run.Stderr, "FAILED    interrupted") {
				v.t.Errorf("the run ended with %+v", run)
			}
		}},
		{name: "a run meets its deadline, and the fault then heals", outcome: unseen, id: "outbound-dropped", evidence: "(direct)", inject: func(v victim) {
			v.drop(v.publisherAddress())
			v.wantFailure(50, "outbound-dropped", "(direct)", "--timeout=4s", "--resume")
		}, then: func(v victim) {
			v.lift()
			eventually(v.t, func() error { _, err := v.Output(v.t.Context(), "agent", "status"); return err })
		}},
		{name: "the run at boot waits for what a new config does without", outcome: mends, inject: func(v victim) {
			v.rule("output", "meta skuid 0 ip daddr %s drop", v.publisherAddress())
			v.sh("systemctl start " + manifests.BootUnit + "; until agent status | grep -q ' download.cni '; do sleep 0.2; done")
			v.proxy()
		}},
		{name: "a run is killed", report: "Azure/AgentBaker#9027", outcome: unseen, id: "killed", evidence: "is gone", inject: func(v victim) { v.signalRun("KILL") }},
	}
}

// masterFaults leave the API server running, so the workers can have theirs meanwhile.
func masterFaults() []fault {
	return []fault{
		{name: "the scheduler has a bad flag", id: "control-plane-failed", evidence: "unknown flag: --nonsense", inject: func(v victim) {
			v.configure(func(c *config.Node) { setFlag(&c.ControlPlane.SchedulerFlags, "--nonsense", "1") })
		}},
		{name: "the scheduler's port is taken", id: "port-in-use", evidence: "10259, and impostor (pid", inject: func(v victim) {
			v.sh("systemctl kill --kill-who=main --signal=STOP kubelet; pkill -KILL -x kube-scheduler; pidwait -x kube-scheduler || true")
			v.squat(10259)
			v.sh("systemctl kill --kill-who=main --signal=CONT kubelet")
		}},
		{name: "the balancer drops its own backend", report: "kubernetes-sigs/cluster-api-provider-azure#2434", outcome: mends, then: func(v victim) { v.wantHealthy() }, inject: func(v victim) {
			v.rule("output", "ip daddr %s ip daddr != %s drop", v.api(), v.Address)
		}},
		{name: "no user has a kubeconfig", report: "Azure/aks-engine#2845", outcome: mends, inject: func(v victim) { v.sh("rm -rf /root/.kube /home/*/.kube") }},
		{name: "the metadata service is updating", outcome: waits, id: "metadata-unavailable", evidence: "410", inject: func(v victim) {
			v.misbehave(azure.Habit{Kind: azure.Updating, Service: azure.Metadata})
		}},
		{name: "the service principal's secret has expired", report: "Azure/aks-engine#1229", id: "azure-credentials-rejected", evidence: "AADSTS7000222", inject: func(v victim) {
			v.callARM(azure.SecretExpired, azure.Login)
		}},
		{name: "Resource Manager throttles", report: "Azure/aks-engine#3655", outcome: waits, id: "azure-throttled", evidence: "429", inject: func(v victim) { v.callARM(azure.Throttled, azure.ResourceManager) }},
		{name: "the role has not arrived", report: "kubernetes/kops#18142", outcome: waits, id: "azure-forbidden", evidence: "403", inject: func(v victim) { v.callARM(azure.RoleMissing, azure.ResourceManager) }},
		{name: "Resource Manager is dropped", outcome: waits, id: "outbound-dropped", evidence: "management.azure.com", inject: func(v victim) {
			v.sh("echo >>" + manifests.AzureConfigFile)
			v.drop(strings.Fields(v.sh("getent ahostsv4 management.azure.com"))[0])
		}},
		{name: "etcd's disk is not attached", outcome: waits, id: "etcd-disk-missing", evidence: "lun5", inject: func(v victim) {
			v.configure(func(c *config.Node) { c.ControlPlane.Etcd.DiskLUN = new(5) })
		}},
		{name: "another disk has taken etcd's place", report: "Azure/aks-engine#3246", id: "etcd-disk-in-use", evidence: "is not the disk at LUN", inject: func(v victim) {
			const link = "/dev/disk/azure/scsi1/lun0"
			v.do("truncate --size=1M /run/other; mv "+link+" /dev/lun0; ln -s /run/other "+link, "mv /dev/lun0 "+link)
		}},
		{name: "the config is another cluster's", outcome: refuses, id: "host-taken", evidence: "cluster.caCertificate is another", inject: func(v victim) {
			other := fixture.Must(config.Load(labtest.Generate(v.t, "examples/minimal.json") + "/nodes/master.yaml"))
			v.configure(func(c *config.Node) {
				c.Cluster.CACertificate, c.ControlPlane.CAKey = other.Cluster.CACertificate, other.ControlPlane.CAKey
			})
		}},
	}
}

// disruptiveFaults take the API server away.
func disruptiveFaults() []fault {
	return []fault{
		{name: "the API server has a bad flag", id: "control-plane-failed", evidence: "unknown flag: --nonsense", inject: func(v victim) {
			v.configure(func(c *config.Node) { setFlag(&c.ControlPlane.APIServerFlags, "--nonsense", "1") })
		}},
		{name: "etcd has a bad flag", id: "etcd-failed", evidence: "-nonsense", inject: func(v victim) {
			v.configure(func(c *config.Node) { setFlag(&c.ControlPlane.Etcd.Flags, "--nonsense", "1") })
		}},
		{name: "etcd's port is taken", id: "port-in-use", evidence: "2380, and impostor (pid", inject: func(v victim) {
			v.sh("systemctl stop etcd")
			v.squat(etcd.PeerPort)
		}},
		{name: "etcd's disk is mounted late", report: "Azure/aks-engine#1515", outcome: mends, id: "unit-stopped", evidence: manifests.EtcdMountUnit, inject: func(v victim) {
			v.sh("systemctl stop " + manifests.EtcdMountUnit)
			v.want("systemctl is-active etcd || true; ls -A "+etcd.DataFolder, "inactive")
		}},
		{name: "etcd's data is gone", report: "etcd-io/etcd#5422", id: "etcd-quorum-lost", evidence: "has served before", inject: func(v victim) {
			v.do("systemctl stop etcd; cd "+etcd.DataFolder+"; mv member away", "cd "+etcd.DataFolder+"; mv -T away member")
		}},
		{name: "etcd is full", outcome: unseen, id: "etcd-full", evidence: "NOSPACE", inject: func(v victim) {
			alarm := func(action string) string {
				return fmt.Sprintf(`curl -fsS --cacert %s --cert %s --key %s https://127.0.0.1:2379/v3/maintenance/alarm -d '{"action":"%s","memberID":1,"alarm":"NOSPACE"}'`,
					manifests.EtcdCAFile, manifests.CertFile(certs.EtcdClient), manifests.KeyFile(certs.EtcdClient), action)
			}
			v.do(alarm("ACTIVATE"), alarm("DEACTIVATE"))
		}},
		{name: "the API server's and the front proxy's certificates have expired", report: "Azure/aks-engine#3724, Azure/aks-engine#4463", outcome: mends, id: "certificate-expired", evidence: certs.APIServer + ".crt", inject: func(v victim) {
			v.expire(v.config().ControlPlane.FrontProxyCA, certs.FrontProxy)
			before := v.diagnose().Failure
			v.expire(v.clusterCA(), certs.APIServer)
			if v.sh("pkill -KILL -x kube-apiserver"); before == nil || !strings.Contains(before.Evidence, certs.FrontProxy+".crt") {
				v.t.Errorf("with the front proxy's alone: %+v", before)
			}
		}},
		{name: "the master comes back at an address that nobody planned", report: "Azure/acs-engine#4168, Azure/acs-engine#2662", outcome: mends, inject: func(v victim) {
			must(v.t, v.matrix.Readdress(v.t.Context(), v.Host, netip.Addr{}))
		}},
	}
}

// newHostFaults meet one host in turn, before any run has succeeded on it.
func newHostFaults() []fault {
	install := func(v victim) { must(v.t, v.WriteFile(v.t.Context(), manifests.Agent, v.matrix.agent, 0o755)) }
	return []fault{
		{name: "the agent cannot be fetched", outcome: unseen, id: "download-failed", evidence: "/stderr", inject: func(v victim) {
			name := fixture.Must(url.Parse(lab.AgentURL)).Hostname()
			authority := stranger()
			v.replace("/etc/ssl/certs/ca-certificates.crt", authority.Certificate)
			v.intercept(strings.Fields(v.sh("getent ahostsv4 " + name))[0], "-status=404", v.shows(authority, name, 0))
			if run := v.extension(); run.ExitCode != 31 {
				v.t.Errorf("the extension ended with %+v", run)
			}
			install(v)
		}},
		{name: "the config is invalid", outcome: refuses, id: "config-invalid", evidence: "versions.runc: is required\npool: must be", then: func(v victim) { v.want(changedSince, "") }, inject: func(v victim) {
			install(v)
			v.configure(func(c *config.Node) { c.Pool, c.Versions.Runc = "A", "" })
			v.sh("touch /run/before")
		}},
		{name: "kubeadm has the host", id: "host-taken", evidence: "kubeadm", inject: func(v victim) {
			v.do("mkdir -p /etc/kubernetes; touch /etc/kubernetes/kubelet.conf", "rm /etc/kubernetes/kubelet.conf")
		}},
		{name: "the config has another cluster's authority", id: "api-untrusted", evidence: "unknown authority", inject: func(v victim) {
			v.configure(func(c *config.Node) { c.Cluster.CACertificate = fixture.Authority(certs.ClusterCA).Certificate })
		}},
		{name: "the token is rejected", outcome: waits, id: "api-unauthorized", evidence: "id abc123", inject: func(v victim) {
			v.configure(func(c *config.Node) { c.BootstrapToken = fixture.Token })
		}},
		{name: "an update needs a reboot", report: "Azure/aks-engine#4555", outcome: mends, inject: func(v victim) { v.sh("touch /run/reboot-required") }, then: func(v victim) {
			before := v.bootID()
			v.want("ls /etc/systemd/system/kubelet.service 2>/dev/null || true", "")
			v.awaitReboot(before)
			must(v.t, v.matrix.WaitReady(v.t.Context(), v.Host))
			v.want("ls /run/reboot-required 2>/dev/null || true", "")
			v.wantHealthy()
		}},
	}
}
