package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/gofrs/flock"

	"keelson/agent/etcd/membership"
	"keelson/agent/host"
)

// ownAnswer reads what this master is from its files alone, so that the answer is
// the same whether or not a run is at work.
func ownAnswer(h *host.Host, name string) (*membership.Answer, error) {
	answer := &membership.Answer{Name: name, Recorded: h.Exists(recordFile)}
	promise, err := h.ReadFile(promiseFile)
	if promise != nil && err == nil {
		err = json.Unmarshal(promise, &answer.Promise)
	}
	hasData, dataErr := HasData(h)
	answer.Blank = !hasData

	// A restore holds this lock, so a killed one does not go on claiming to be at work.
	restoring := flock.New(h.Path(restoringFile), flock.SetFlag(os.O_RDONLY))
	defer restoring.Close()
	free, lockErr := restoring.TryRLock()
	if answer.Restoring = !free && lockErr == nil; host.IsMissing(lockErr) {
		lockErr = nil
	}
	return answer, errors.Join(err, dataErr, lockErr)
}

// An Answerer tells other masters what this one is.
type Answerer struct {
	Host *host.Host
	Name string
	// Only a client whose certificate is from the authority in CAFile is answered.
	CAFile, CertFile, KeyFile string
}

// Serve answers until no master has asked for a while. systemd then keeps the
// socket, and starts it again for the next question.
func (a Answerer) Serve(ctx context.Context, listener net.Listener) error {
	const patience = 15 * time.Second
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	idle := time.AfterFunc(patience, stop)
	server := &http.Server{
		ReadTimeout: askTimeout, WriteTimeout: askTimeout,
		// Read for each client, since a run may have issued a new certificate meanwhile.
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: a.tlsConfig},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			idle.Reset(patience)
			if answer, err := ownAnswer(a.Host, a.Name); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			} else {
				_ = json.NewEncoder(w).Encode(answer) // the asker takes a broken reply for silence
			}
		}),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(tls.NewListener(listener, server.TLSConfig)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (a Answerer) tlsConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	pair, pairErr := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
	authority, err := os.ReadFile(a.CAFile)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{pair}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, errors.Join(pairErr, err)
}
