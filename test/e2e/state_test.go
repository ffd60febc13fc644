//go:build linux

package e2e

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"keelson/manifests"
	"keelson/test/fixture"
)

// hostScript prints all that provisioning leaves on a host: each path with its mode and
// owner, the content of what was written, units, mounts, rules and kernel settings.
const hostScript = `export LC_ALL=C
places="/etc /usr/local /opt /home /var/lib/keelson /var/cache/keelson /run/keelson"
{ find $places ! -name result.json ! -path /run/keelson/restart -printf '%p %y %m %u:%g %l\n'
  find /var/lib/kubelet /var/lib/etcddisk -maxdepth 1 -printf '%p %y %m %u:%g\n'; } | sort
find /usr/local /opt /var/cache/keelson -type f -print0 | sort -z | xargs -0 cksum
find /etc/keelson /etc/kubernetes /etc/containerd /etc/cni /etc/systemd/system /etc/sysctl.d /etc/passwd /etc/fstab /home /var/lib/kubelet/config.yaml \
  /var/lib/keelson/origin.json -type f -print0 2>/dev/null | sort -z | xargs -0 tail -n +1
units="keelson-* etcd.* kubelet.* containerd.* *etcddisk*"
set -f
systemctl list-unit-files --no-legend $units
systemctl list-units --no-legend --plain --state=active,activating,failed $units | grep -v -e keelson-answer.service -e keelson-provision.service | awk '{print $1, $3, $4}'
systemctl show --property=Id,NeedDaemonReload etcd kubelet containerd
findmnt -no LABEL,FSTYPE,OPTIONS /var/lib/etcddisk
nft --stateless list table inet keelson
cat /proc/sys/net/ipv4/ip_forward`

const stateKinds = "serviceaccounts,configmaps,secrets,services,daemonsets,deployments,poddisruptionbudgets,roles,rolebindings,clusterroles,clusterrolebindings"

// drawnAnew matches what differs between any two hosts: keys, what is derived from them, and times.
var drawnAnew = regexp.MustCompile(`(?s)-----BEGIN .*?-----END |LS0tLS1[\w+/=]+|revision: "?\w+"?|\d{4}-\d\d-\d\dT[\d:.]+Z`)

// state describes a master: its files, its units, etcd's members and its objects in the API.
func (n node) state() string {
	n.t.Helper()
	var text strings.Builder
	text.WriteString(n.sh(hostScript) + "\n")

	roster := n.roster()
	for i := range roster.Members {
		roster.Members[i].ID, roster.Members[i].Size = "", 0
	}
	text.Write(fixture.Must(yaml.Marshal(roster)))

	for _, query := range []string{stateKinds + " --selector=" + manifests.ManagedSelector, "nodes"} {
		var list unstructured.UnstructuredList
		must(n.t, list.UnmarshalJSON([]byte(n.kubectl("get --output=json --all-namespaces "+query))))
		for _, item := range list.Items {
			for _, field := range []string{"status", "metadata.uid", "metadata.resourceVersion", "spec.clusterIP", "spec.clusterIPs"} {
				unstructured.RemoveNestedField(item.Object, strings.Split(field, ".")...)
			}
			if item.Object["type"] == "kubernetes.io/tls" { // its digest is of a key that was drawn anew
				unstructured.RemoveNestedField(item.Object, "metadata", "annotations", "keelson.io/applied")
			}
			text.WriteString("---\n" + string(fixture.Must(yaml.Marshal(item.Object))))
		}
	}
	return drawnAnew.ReplaceAllString(text.String(), "…")
}
