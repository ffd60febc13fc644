package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// onLoopback returns a server, and a client that reaches its sites and nothing else.
func onLoopback(t *testing.T) (*Server, *http.Client) {
	sites := map[string]string{}
	s, err := NewServer(func(host, port string) (net.Listener, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			sites[net.JoinHostPort(host, port)] = listener.Addr().String()
		}
		return listener, err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.Authority())
	return s, &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, sites[address])
		},
	}}
}

func TestServer(t *testing.T) {
	const program, manifest = "https://publisher.test/v1/program", "https://registry.test/v2/image/manifests/1"
	file := File{Path: filepath.Join(t.TempDir(), "file")}
	if err := os.WriteFile(file.Path, []byte("abcd"), 0o644); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		faults    map[string]Fault
		url, want string
	}{
		"a file":                       {nil, program, "abcd"},
		"a file with a token":          {nil, program + "?sig=x", "abcd"},
		"plain HTTP at an address":     {nil, "http://192.0.2.1:8080/program", "abcd"},
		"a file that is not there":     {nil, program + "2", "404"},
		"a mirror of files":            {nil, "https://mirror.test/base/publisher.test/v1/program", "abcd"},
		"a mirror of a registry":       {nil, "https://mirror.test/base/v2/image/manifests/1?ns=registry.test", "abcd"},
		"a mirror of another registry": {nil, "https://mirror.test/base/v2/image/manifests/1?ns=other.test", "404"},
		"corrupt":                      {map[string]Fault{program: Corrupt}, program, "abbd"},
		"a fault at a shorter URL":     {map[string]Fault{program[:len(program)-1]: Corrupt}, program, "abcd"},
		"a folder that is gone":        {map[string]Fault{"https://publisher.test/v1/": NotFound}, program, "404"},
		"one file spared":              {map[string]Fault{"https://": NotFound, program: Healthy}, program, "abcd"},
		"off":                          {map[string]Fault{"https://publisher.test/": Off}, program, "no answer"},
		"another site off":             {map[string]Fault{"https://registry.test/": Off}, program, "abcd"},
	} {
		t.Run(name, func(t *testing.T) {
			s, client := onLoopback(t)
			if err := s.Publish(Catalog{program: file, manifest: file, "http://192.0.2.1:8080/program": file}, []string{"https://mirror.test/base/"}); err != nil {
				t.Fatal(err)
			}
			for pattern, fault := range test.faults {
				if err := s.SetFault(pattern, fault); err != nil {
					t.Fatal(err)
				}
			}
			if got := get(client, test.url); got != test.want {
				t.Errorf("GET %s = %q, want %q", test.url, got, test.want)
			}
			for pattern := range test.faults {
				if err := s.SetFault(pattern, Healthy); err != nil {
					t.Fatal(err)
				}
			}
			if got := get(client, program); got != "abcd" {
				t.Errorf("once healthy, GET %s = %q", program, got)
			}
		})
	}
}

func TestOnlySitesCanBeOff(t *testing.T) {
	s, _ := onLoopback(t)
	if err := s.SetFault("https://publisher.test/v1/", Off); err == nil {
		t.Error("a folder was turned off")
	}
}

func get(client *http.Client, url string) string {
	response, err := client.Get(url)
	if err != nil {
		return "no answer"
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.Status[:3]
	}
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
