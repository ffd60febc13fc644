//go:build linux

package lab

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"keelson/test/lab/deployment"
	"keelson/test/lab/layout"
	"keelson/test/lab/network"
	"keelson/test/lab/resident"
	"keelson/test/lab/web"
)

// Prepare makes the lab the cloud that a model describes, with the model's service
// principals and proxy. Deploy does so by itself. So does Operator, on a lab
// that is still empty, for the model after -m among its arguments.
func (l *Lab) Prepare(ctx context.Context, model string) error {
	premises, err := layout.ReadPremises(model)
	if err == nil {
		_, err = resident.Prepare.Call(ctx, l.client, resident.Preparation{Premises: premises})
	}
	return err
}

// guessPremises reads what keelson's arguments say of its cloud. It is for keelson to refuse a model that cannot be read.
func guessPremises(args []string) resident.Preparation {
	premises, err := layout.ReadPremises(flagValue(args, "-m", "--api-model"))
	if err != nil {
		return resident.Preparation{Guess: true}
	}
	premises.Location = cmp.Or(flagValue(args, "-l", "--location"), premises.Location)
	return resident.Preparation{Premises: premises, Guess: true}
}

func flagValue(args []string, names ...string) string {
	for i, arg := range args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			return value
		} else if slices.Contains(names, arg) && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

// A Subnet describes each of the user's own.
type Subnet = deployment.Subnet

// UseSubnets describes the user's own VNET to Deploy. After Deploy it changes
// that VNET: a subnet that is no longer Unrouted has had the route table attached.
func (l *Lab) UseSubnets(ctx context.Context, each Subnet) error {
	_, err := resident.UseSubnets.Call(ctx, l.client, each)
	return err
}

// Disconnect makes the lab a cloud with no way out. Later hosts start without images
// and downloads, and none reaches any site but the cloud's own. The operator still does.
func (l *Lab) Disconnect(ctx context.Context) error {
	_, err := resident.Disconnect.Call(ctx, l.client, resident.None{})
	return err
}

// ServeProxy starts a proxy. Unless that is optional, it is from then on the only
// way out for hosts that have a role. Deploy serves an optional one, which
// tunnels, wherever the model names a proxy and there is none yet.
func (l *Lab) ServeProxy(ctx context.Context, proxy web.Proxy) error {
	_, err := resident.ServeProxy.Call(ctx, l.client, proxy)
	return err
}

// ProxyRequests returns what the proxies have been asked, oldest first.
func (l *Lab) ProxyRequests(ctx context.Context) ([]web.ProxyRequest, error) {
	return resident.GetProxied.Call(ctx, l.client, resident.None{})
}

// Queries returns what the DNS servers have been asked, oldest first.
func (l *Lab) Queries(ctx context.Context) ([]network.Query, error) {
	return resident.GetQueries.Call(ctx, l.client, resident.None{})
}
