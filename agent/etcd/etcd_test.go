package etcd

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"keelson/agent/etcd/membership"
	"keelson/agent/host"
	"keelson/certs"
	"keelson/test/fixture"
)

// What needs a running etcd is tested in test/e2e.

func TestAMasterAnswersOnlyItsPeersAndOnlyTheTruth(t *testing.T) {
	h := &host.Host{Root: t.TempDir(), Log: zap.NewNop()}
	write := func(name string, content []byte) string {
		if err := h.WriteFile(name, content, public); err != nil {
			t.Fatal(err)
		}
		return h.Path(name)
	}
	ours, theirs := fixture.Must(certs.NewAuthority(certs.EtcdCA)), fixture.Must(certs.NewAuthority(certs.ClusterCA))
	asker := func(signer certs.Pair) *Master {
		return &Master{Authority: fixture.Must(certs.ParseAuthority(signer)), Trusted: ours.Certificate}
	}
	own := fixture.Must(asker(ours).Authority.Issue(certs.Leaf{User: "a", Hosts: []string{"127.0.0.1"}}, time.Now()))
	listener := fixture.Must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	answerer := Answerer{h, "a", write("/ca", ours.Certificate), write("/cert", own.Certificate), write("/key", own.Key)}
	go func() { served <- answerer.Serve(ctx, listener) }()
	ask := func(m *Master) (answer membership.Answer, err error) {
		_, err = m.get(ctx, "https://"+listener.Addr().String(), &answer)
		return answer, err
	}

	if got, err := ask(asker(ours)); err != nil || !got.Blank || got.Recorded || got.Restoring {
		t.Errorf("a new master: %+v, %v", got, err)
	}
	anonymous := asker(ours)
	fixture.Must(anonymous.tlsConfig()).Certificates = []tls.Certificate{}
	for _, stranger := range []*Master{asker(theirs), anonymous} {
		if got, err := ask(stranger); err == nil {
			t.Errorf("a stranger was told %+v", got)
		}
	}

	write(LogFolder+"/0.wal", nil)
	write(recordFile, nil)
	lock := flock.New(write(restoringFile, nil))
	for _, restoring := range []bool{true, false} {
		if err := map[bool]func() error{true: lock.Lock, false: lock.Unlock}[restoring](); err != nil {
			t.Fatal(err)
		}
		if got, err := ask(asker(ours)); err != nil || got.Blank || !got.Recorded || got.Restoring != restoring {
			t.Errorf("with data, restoring=%v: %+v, %v", restoring, got, err)
		}
	}
	stop()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestRetentionNeverDeletesTheSnapshotJustTaken(t *testing.T) {
	all := []Stored{{Name: "0 by a wrong clock", Local: true}, {Name: "1", Local: true}, {Name: "2"}, {Name: "3", Local: true}}
	local := func(s Stored) bool { return s.Local }
	if got := expired(all, all[0], 2, local); !slices.Equal(got, all[1:2]) {
		t.Errorf("got %v", got)
	}
	if got := expired(all, all[3], 5, local); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestARestoredRevisionPassesThatOfAnEarlierRestore(t *testing.T) {
	const old = 5000
	first := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	served := old + bump(old, first) + 60*1000 // a minute of heavy use
	if again := old + bump(old, first.Add(time.Minute)); again <= served {
		t.Errorf("the revision went from %d back to %d", served, again)
	}
	if bump(served, first.AddDate(-1, 0, 0)) <= 0 {
		t.Error("a clock that is behind gives no bump")
	}
}
