package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	clientv3 "go.etcd.io/etcd/client/v3"

	"keelson/agent/download"
	"keelson/agent/etcd/membership"
	"keelson/agent/failure"
	"keelson/agent/wait"
)

const (
	// restoredKey holds the SHA-256 of the snapshot that the cluster was made from.
	restoredKey   = "/keelson/restored"
	restoreFolder = DataFolder + "/restoring"
	snapshotCopy  = restoreFolder + "/snapshot.db"
)

// A Restore asks for the cluster's data to be replaced with a snapshot's.
type Restore struct {
	// Snapshot is a file, or else a name in the store, or "latest".
	Snapshot string
	// Force is the operator's word that the masters which cannot be asked will stay down.
	Force bool
	// Tool is the path of etcdutl.
	Tool string
}

// Restore makes this master the first member of a cluster with the snapshot's data.
// If another master has just done that, it joins instead. The old cluster is not
// touched until the snapshot is known to be whole.
func (r *Run) Restore(ctx context.Context, request Restore) error {
	if err := os.RemoveAll(r.Host.Path(restoreFolder)); err != nil { // a killed restore's copy
		return err
	}
	defer os.RemoveAll(r.Host.Path(restoreFolder))
	file, err := Store{Master: r.Master, Host: r.Host}.open(ctx, request.Snapshot, snapshotCopy)
	if err != nil {
		return err
	}
	digest, err := download.FileDigest(r.Host, file)
	if err != nil {
		return failure.SnapshotInvalid.Wrap(err)
	}
	if err := r.unpack(ctx, request.Tool, file); err != nil {
		return err
	}

	announcement := flock.New(r.Host.Path(restoringFile), flock.SetPermissions(0o644))
	defer announcement.Close()
	seed := false
	err = r.repeat(ctx, func(ctx context.Context) (membership.Action, sight, error) {
		if err := announcement.Lock(); err != nil {
			return membership.Action{}, sight{}, err
		}
		s, err := r.look(ctx, r.Host)
		if err != nil {
			return membership.Action{}, s, err
		} else if s.trouble != nil && !request.Force {
			return membership.Action{}, s, s.trouble
		}
		action := membership.DecideRestore(s.View, membership.Restore{Force: request.Force, Restored: r.restoredFrom(ctx, s) == digest})
		switch action.Verb {
		case membership.Yield:
			return action, s, cmp.Or(announcement.Unlock(), action.Err)
		case membership.Seed:
			seed, action.Verb = true, membership.Done
		}
		return action, s, action.Err
	})
	if err == nil && seed {
		err = r.seed(ctx, digest)
		r.Did = append(r.Did, "restore "+request.Snapshot)
	}
	if err = errors.Join(err, announcement.Unlock()); err != nil {
		return err
	}
	return r.Join(ctx)
}

func (r *Run) restoredFrom(ctx context.Context, s sight) (digest string) {
	for _, p := range s.Serving() {
		if r.call(ctx, p.Address, askTimeout, func(ctx context.Context, client *clientv3.Client) (err error) {
			digest, err = value(ctx, client, restoredKey)
			return err
		}) == nil {
			break
		}
	}
	return digest
}

// unpack checks a snapshot, and makes a member's folder from it beside the live one.
func (r *Run) unpack(ctx context.Context, tool, file string) error {
	wait.Say(ctx, "checking "+file)
	// A member's own database has no checksum at its end; it is all that is left when
	// a cluster without a quorum has no snapshot.
	bare := strings.HasSuffix(file, "/member/snap/db")
	if bare {
		// A running etcd keeps it locked.
		if err := r.Host.CopyFile(file, snapshotCopy, private); err != nil {
			return failure.SnapshotInvalid.Wrap(err)
		}
		file = snapshotCopy
	} else if err := verify(r.Host, file); err != nil {
		return failure.SnapshotInvalid.Wrap(err)
	}
	var status struct{ Revision int64 }
	out, err := r.Host.Run(ctx, tool, "snapshot", "status", "--write-out=json", file)
	if err == nil {
		err = json.Unmarshal([]byte(out), &status)
	}
	if err != nil {
		return failure.SnapshotInvalid.Wrap(err)
	}
	peer := URL(r.Self.Address, PeerPort)
	_, err = r.Host.Run(ctx, tool, "snapshot", "restore", file, "--data-dir="+restoreFolder+"/data",
		"--name="+r.Self.Name, "--initial-cluster="+r.Self.Name+"="+peer, "--initial-advertise-peer-urls="+peer,
		// A new id for the cluster, so that no member of the old one takes it for its own.
		fmt.Sprint("--initial-cluster-token=restored-", time.Now().UnixNano()),
		"--bump-revision="+strconv.FormatInt(bump(status.Revision, time.Now()), 10), "--mark-compacted",
		"--skip-hash-check="+strconv.FormatBool(bare))
	if err != nil {
		return failure.SnapshotInvalid.Wrap(err)
	}
	return r.Host.GiveContents(restoreFolder, User)
}

// bump is how far to advance a snapshot's revision. Kubernetes' caches trust a
// revision never to go back, so the new one must pass any that was ever served, also
// by an earlier restore. The clock gives that, at 10,000 revisions a second.
func bump(revision int64, now time.Time) int64 {
	if target := now.UnixMicro() / 100; target > revision {
		return target - revision
	}
	return 1_000_000_000 // the clock is behind
}

func (r *Run) seed(ctx context.Context, digest string) error {
	if err := r.setAside(ctx); err != nil {
		return err
	}
	if err := r.Host.Rename(restoreFolder+"/data/member", memberFolder); err != nil {
		return err
	}
	if err := r.Service.Start(ctx); err != nil {
		return err
	}
	return pace.Until(ctx, func() error {
		err := r.call(ctx, r.Self.Address, askTimeout, func(ctx context.Context, client *clientv3.Client) error {
			// Whoever had the turn when the snapshot was taken has it no longer.
			_, err := client.Txn(ctx).Then(clientv3.OpDelete(turnKey), clientv3.OpPut(restoredKey, digest)).Commit()
			return err
		})
		if err == nil {
			return nil
		}
		return cmp.Or(r.Service.Crashed(ctx), wait.Transient(failure.EtcdUnhealthy.Wrap(err)))
	})
}
