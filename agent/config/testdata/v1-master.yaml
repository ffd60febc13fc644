# A config as the first release wrote and kept it. Every later one must read it: do not edit.
apiVersion: keelson/v1
kind: Node
origin: {keelson: v0, configHash: 131e90a37eb91cf9}
role: master
os: linux
requires: [kms]
adminUser: azureuser
cluster: {name: example, apiServer: 10.240.255.15, caCertificate: a certificate}
versions: {kubernetes: 1.34.3, containerd: 2.4.2, runc: 1.5.2, cni: 1.9.1, pause: 3.10.1, etcd: 3.6.17, coredns: 1.12.1}
network:
  plugin: kubenet
  podCIDRs: [10.244.0.0/16]
  serviceCIDRs: [10.0.0.0/16]
  dnsServiceIP: 10.0.0.10
  domain: cluster.local
  proxyMode: iptables
kubelet:
  flags: {--max-pods: "110"}
  labels: {kubernetes.azure.com/role: master}
  taints: ["node-role.kubernetes.io/control-plane=true:NoSchedule"]
controlPlane:
  count: 3
  addresses: [10.240.255.5, 10.240.255.6, 10.240.255.7]
  names: [api.example.test]
  caKey: a key
  etcdCA: {certificate: a certificate, key: a key}
  frontProxyCA: {certificate: a certificate, key: a key}
  serviceAccountKey: a key
  pools: [{name: workers, bootstrapToken: abc123.0123456789abcdef}]
  permissiveRBAC: true
  etcd:
    diskLUN: 0
    flags: {--quota-backend-bytes: "2147483648"}
    snapshots: {intervalMinutes: 30, keepLocal: 2, keepInContainer: 48}
  apiServerFlags: {--v: "2"}
  controllerManagerFlags: {--v: "2"}
  schedulerFlags: {--v: "2"}
azure:
  location: westus2
  resourceGroup: example
  managedIdentity: {clientID: 11111111-1111-4111-8111-111111111111}
  network: {vnet: vnet, subnet: subnet, securityGroup: group, routeTable: routes, loadBalancer: example, outbound: loadBalancer}
  machines: {primaryScaleSet: workers}
  storage: {account: example, container: etcd}
sysctls: {net.core.somaxconn: "4096"}
files: [{path: /etc/example, content: text}]
hostPaths: [/etc/ssl]
mirrors:
  artifacts: [https://mirror.example.test]
  registries: {registry.k8s.io: [https://mirror.example.test]}
artifacts: {runc: https://mirror.example.test/runc}
digests: # of an empty file
  https://mirror.example.test/runc: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
images: {pause: "mirror.example.test/pause:3.10.1"}
