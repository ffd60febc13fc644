//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"keelson/test/lab/layout"
	"keelson/test/lab/network"
	"keelson/test/lab/resident"
)

// RESTConfig returns the admin's settings, with connections that go straight to
// a master, and leave it if it fails while another is ready.
// rest.AnonymousClientConfig turns them into a start for others.
func (l *Lab) RESTConfig(context.Context) (*rest.Config, error) {
	return resident.AdminConfig(l.client.File(resident.Kubeconfig))
}

// Client returns a client with the admin's rights.
func (l *Lab) Client(ctx context.Context) (*kubernetes.Clientset, error) {
	config, err := l.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// Kubectl returns a kubectl command with the admin's rights. It goes straight
// to a master, whatever the security rules say.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (*exec.Cmd, error) {
	conn, master, err := resident.DialMaster(ctx)
	if err != nil {
		return nil, errors.Join(errors.New("no API server answers"), err)
	}
	defer conn.Close()
	kubectl := []string{l.client.File(resident.Kubectl), "--server=https://" + master.String()}
	return l.local(ctx, l.client.Fabric(), append(kubectl, args...), nil), nil
}

// Operator returns a command of this machine that runs outside the VNET, where
// the security rules apply. It sees the lab's DNS and sites and nothing else.
func (l *Lab) Operator(ctx context.Context, args ...string) (*exec.Cmd, error) {
	return l.CallFrom(ctx, layout.Operator, args...)
}

// CallFrom is Operator at any public address, such as layout.Outsider.
func (l *Lab) CallFrom(ctx context.Context, address netip.Addr, args ...string) (*exec.Cmd, error) {
	if len(args) == 0 {
		return nil, errors.New("no command to run")
	}
	from, err := l.stranger(ctx, address)
	if err != nil {
		return nil, err
	}
	if _, err := resident.Prepare.Call(ctx, l.client, guessPremises(args)); err != nil {
		return nil, err
	}
	cloud, err := resident.GetCloud.Call(ctx, l.client, resident.None{})
	return l.local(ctx, from, args, azureEnvironment(cloud)), err
}

// Dial connects to a host's address and port, whatever the security rules say.
func (l *Lab) Dial(ctx context.Context, address string) (net.Conn, error) {
	return network.DialFrom(ctx, l.client.Fabric(), address)
}

// stranger returns the path of a network namespace at a public address.
func (l *Lab) stranger(ctx context.Context, address netip.Addr) (string, error) {
	fd, err := resident.GetStranger.Call(ctx, l.client, address)
	return fmt.Sprintf("/proc/%d/fd/%d", l.client.PID, fd), err
}

// azureEnvironment has the names that Azure's SDKs and CLI read, where they have one.
func azureEnvironment(cloud layout.Cloud) map[string]string {
	variables := map[string]string{
		"AZURE_TENANT_ID": layout.Tenant, "AZURE_SUBSCRIPTION_ID": layout.Subscription,
		"AZURE_CLIENT_ID": layout.OperatorLogin.ClientID, "AZURE_CLIENT_SECRET": layout.OperatorLogin.Secret,
		"AZURE_AUTHORITY_HOST": cloud.Login, "AZURE_RESOURCE_MANAGER_ENDPOINT": cloud.ResourceManager,
		// The rest of the default chain would dial the real metadata address.
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
	}
	if cloud.Stamp != nil && cloud.Stamp.ADFS {
		variables["AZURE_TENANT_ID"] = "adfs"
	}
	for _, account := range cloud.Accounts {
		variables["AZURE_STORAGE_ACCOUNT"], variables["AZURE_STORAGE_SERVICE_ENDPOINT"] = account.Name, account.URL
	}
	return variables
}

// useLabDNS runs in a mount namespace of its own. nsswitch.conf is covered too,
// or glibc might ask this machine's systemd-resolved over its socket.
const useLabDNS = `set -e
mount --bind "$1" /etc/resolv.conf
[ ! -e /etc/nsswitch.conf ] || mount --bind "$2" /etc/nsswitch.conf
shift 2
exec "$@"`

// local runs a command of this machine in one of the lab's network namespaces.
func (l *Lab) local(ctx context.Context, namespace string, args []string, variables map[string]string) *exec.Cmd {
	file := l.client.File
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{
		"--net=" + namespace, "unshare", "--mount", "sh", "-c", useLabDNS, "lab", file(resident.ResolvConf), file(resident.NSSwitch),
	}, args...)...)
	set := map[string]string{
		"KUBECONFIG":     file(resident.Kubeconfig),
		"KUBECACHEDIR":   file("kubectl-cache"),
		"SSL_CERT_FILE":  file(resident.Authority),
		"CURL_CA_BUNDLE": file(resident.Authority),
		"PATH":           filepath.Dir(file(resident.Kubectl)) + ":" + os.Getenv("PATH"),
	}
	maps.Copy(set, variables)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// This machine's proxy cannot be reached from there, and its Azure is not the lab's.
		return set[name] != "" || strings.HasPrefix(name, "AZURE_") || strings.HasSuffix(strings.ToLower(name), "_proxy")
	})
	for name, value := range set {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}
