// Package kube is the agent's client for the API server and for the components'
// health endpoints. It names the first broken link of a request that fails:
// resolve, connect, TLS or authenticate.
//
// It uses client-go's REST layer and not the generated clients, which would link
// every API group into a program that each VM downloads.
package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"keelson/agent/config"
	"keelson/agent/host"
	"keelson/agent/probe"
)

const (
	connectTimeout = 5 * time.Second
	requestTimeout = 15 * time.Second
)

// A Client talks to one server as one user. It reads its files on first use, so a
// plan can hold one before they exist. It never uses a proxy.
type Client struct {
	// Server is a URL without a path.
	Server string
	// CAFile verifies the server. It is empty for plain HTTP on loopback.
	CAFile string
	// The user is given by a certificate and its key, by a token, or not at all.
	CertFile, KeyFile string
	Token             config.Secret

	mu   sync.Mutex
	rest *rest.RESTClient
	// kinds holds a metav1.APIResource for each kind that the server has named.
	kinds sync.Map
}

func (c *Client) connect() (*rest.RESTClient, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rest != nil {
		return c.rest, nil
	}
	trust, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	c.rest, err = rest.UnversionedRESTClientFor(&rest.Config{
		Host: c.Server, BearerToken: c.Token.Reveal(), UserAgent: "keelson-agent", QPS: -1, WarningHandler: rest.NoWarnings{},
		ContentConfig: rest.ContentConfig{NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
		Transport: probe.Watch(&http.Transport{
			DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
			TLSClientConfig: trust, ForceAttemptHTTP2: true,
			HTTP2: &http.HTTP2Config{SendPingTimeout: requestTimeout},
		}),
	})
	return c.rest, err
}

func (c *Client) tlsConfig() (*tls.Config, error) {
	var machine host.Host
	trust := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
	if c.CAFile != "" {
		authority, err := os.ReadFile(machine.Path(c.CAFile))
		if err != nil {
			return nil, err
		}
		trust.RootCAs.AppendCertsFromPEM(authority)
	}
	if c.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(machine.Path(c.CertFile), machine.Path(c.KeyFile))
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", c.CertFile, err)
		}
		trust.Certificates = []tls.Certificate{pair}
	}
	return trust, nil
}

// do sends one request. Whether to try again is the caller's choice.
func (c *Client) do(ctx context.Context, build func(*rest.RESTClient) *rest.Request) ([]byte, error) {
	client, err := c.connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := build(client).MaxRetries(0).Do(ctx)
	body, _ := result.Raw()
	return body, result.Error()
}
