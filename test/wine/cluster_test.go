//go:build linux

package wine_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"keelson/agent/config"
	"keelson/test/apiserver"
	"keelson/test/fixture"
	"keelson/test/wine"
)

const (
	name, address = "win000", "10.240.0.4"
	podRange      = "10.244.7.0/24"
)

func newMachine(t *testing.T) (*wine.Machine, *config.Node) {
	m := wine.Start(t, wine.Options{Name: strings.ToUpper(name), Resolver: "127.0.0.1"})
	m.AddAddress(netip.MustParseAddr(address))
	resolver := &dns.Server{Handler: dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		_ = w.WriteMsg(new(dns.Msg).SetRcode(question, dns.RcodeNameError))
	})}
	m.Within(func() (err error) {
		resolver.PacketConn, err = net.ListenPacket("udp", "127.0.0.1:53")
		return err
	})
	go resolver.ActivateAndServe() //nolint:errcheck // it ends with the test
	t.Cleanup(func() { _ = resolver.PacketConn.Close() })

	n := fixture.Worker()
	n.OS = config.Windows
	m.Publisher.Serve(n)
	return m, n
}

// serveAPI puts a real API server at the master's address. The test plays its controllers.
func serveAPI(t *testing.T, m *wine.Machine) {
	master := fixture.Master()
	master.ControlPlane.Pools[0].OS = config.Windows
	api := apiserver.Start(t, master)
	if result := api.Apply(master, 3*time.Minute); result.Failure != nil {
		t.Fatalf("%+v", result.Failure)
	}
	m.AddAddress(master.ControlPlane.Addresses[0])
	listener := m.Listen(master.Cluster.APIServer + ":443")
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(caller, strings.TrimPrefix(api.URL, "https://"))
		}
	}()
	authority := fixture.Must(tls.X509KeyPair([]byte(master.Cluster.CACertificate), []byte(master.ControlPlane.CAKey.Reveal())))
	go func() {
		ctx, client := t.Context(), api.Client()
		requests := client.CertificatesV1().CertificateSigningRequests()
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			_, _ = client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"podCIDRs":["`+podRange+`"]}}`), metav1.PatchOptions{})
			list, _ := requests.List(ctx, metav1.ListOptions{})
			for _, csr := range list.Items {
				if len(csr.Status.Conditions) == 0 {
					csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}}
					_, _ = requests.UpdateApproval(ctx, csr.Name, &csr, metav1.UpdateOptions{})
				} else if csr.Status.Certificate == nil {
					csr.Status.Certificate = sign(authority, csr.Spec.Request)
					_, _ = requests.UpdateStatus(ctx, &csr, metav1.UpdateOptions{})
				}
			}
		}
	}()
}

func relay(caller net.Conn, to string) {
	defer caller.Close()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(server, caller); _ = server.Close() }()
	_, _ = io.Copy(caller, server)
}

func sign(authority tls.Certificate, request []byte) []byte {
	block, _ := pem.Decode(request)
	asked := fixture.Must(x509.ParseCertificateRequest(block.Bytes))
	leaf := &x509.Certificate{
		SerialNumber: big.NewInt(time.Now().UnixNano()), Subject: asked.Subject, NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().AddDate(1, 0, 0),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	der := fixture.Must(x509.CreateCertificate(rand.Reader, leaf, authority.Leaf, asked.PublicKey, authority.PrivateKey))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
