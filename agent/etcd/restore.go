package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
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
	// restoredKey holds the origin of a restored cluster.
	restoredKey = "/keelson/restored"
	// originFile holds it until then. It moves into place with the restored data.
	originFile    = "/keelson-origin"
	restoreFolder = DataFolder + "/restoring"
	snapshotCopy  = restoreFolder + "/snapshot.db"
	// electionTime is how long a cluster must be without a leader before a restore is refused for that.
	electionTime = 10 * time.Second
)

// origin says what a cluster was restored from, and when.
type origin struct {
	SHA256 string    `json:"sha256"`
	At     time.Time `json:"at"`
}

// A Restore asks for the cluster's data to be replaced with a snapshot's.
type Restore struct {
	// Snapshot is a file, or else a name in the store, or "latest".
	Snapshot string
	// Force is the operator's word that the masters which cannot be asked will stay down.
	Force bool
	// Tool is the path of etcdutl.
	Tool string
	// Accept, if set, may refuse the snapshot. It is given a member's database with its data.
	Accept func(ctx context.Context, database string) error
}

// Restore makes this master the first member of a cluster with the snapshot's data.
// If another master has just done that, it joins instead. The old cluster is not
// touched until the snapshot is known to be whole.
func (r *Run) Restore(ctx context.Context, request Restore) error {
	if err := os.RemoveAll(r.Host.Path(restoreFolder)); err != nil { // a killed restore's copy
		return err
	}
	defer os.RemoveAll(r.Host.Path(restoreFolder))
	file, store := request.Snapshot, Store{Master: r.Master, Host: r.Host}
	var stored Stored
	if !path.IsAbs(file) {
		var err error
		if stored, err = store.find(ctx, file); err != nil {
			return err
		}
		if file, err = store.open(ctx, stored, snapshotCopy); err != nil {
			return err
		}
	}
	digest, err := download.FileDigest(r.Host, file)
	if err != nil {
		return failure.SnapshotInvalid.Wrap(err)
	}
	if err := r.unpack(ctx, request.Tool, file); err != nil {
		return err
	}
	if request.Accept != nil {
		if err := request.Accept(ctx, r.Host.Path(restoreFolder+"/data/member/snap/db")); err != nil {
			return err
		}
	}

	announcement := flock.New(r.Host.Path(restoringFile), flock.SetPermissions(0o644))
	defer announcement.Close()
	seed, lively := false, time.Now()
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
		// Each master has a latest of its own, so any from before the restore stands for the same request.
		from := r.origin(ctx, s)
		restored := from.SHA256 == digest || request.Snapshot == Latest && stored.Taken.Before(from.At)
		action := membership.DecideRestore(s.View, membership.Restore{Force: request.Force, Restored: restored})
		switch action.Verb {
		case membership.Yield:
			return action, s, cmp.Or(announcement.Unlock(), action.Err)
		case membership.Seed:
			seed, action.Verb = true, membership.Done
		}
		if !s.MayBeElecting() || s.OtherRestores() {
			lively = time.Now()
		} else if time.Since(lively) < electionTime {
			// Fencing out the leader leaves none for a moment, and so does another master's restore as it ends.
			return action, s, wait.Transient(action.Err)
		}
		return action, s, action.Err
	})
	if err == nil && seed {
		err = r.seed(ctx, digest)
		r.Did = append(r.Did, "restore "+cmp.Or(stored.Name, file))
	}
	if err = errors.Join(err, announcement.Unlock()); err != nil {
		return err
	}
	return r.Join(ctx)
}

func (r *Run) origin(ctx context.Context, s sight) (from origin) {
	for _, p := range s.Serving() {
		if r.call(ctx, p.Address, askTimeout, func(ctx context.Context, client *clientv3.Client) error {
			text, err := value(ctx, client, restoredKey)
			_ = json.Unmarshal([]byte(text), &from) // a cluster that was never restored has none
			return err
		}) == nil {
			break
		}
	}
	return from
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
	text, err := json.Marshal(origin{digest, time.Now()})
	if err := errors.Join(err, r.Host.WriteFile(restoreFolder+"/data/member"+originFile, text, public)); err != nil {
		return err
	}
	if err := r.setAside(ctx); err != nil {
		return err
	}
	if err := r.Host.Rename(restoreFolder+"/data/member", memberFolder); err != nil {
		return err
	}
	r.Stopped = false
	if err := r.Service.Start(ctx); err != nil {
		return err
	}
	return r.finishRestore(ctx)
}

// finishRestore makes a restored cluster forget the old one's troubles and know its own
// origin. Every run does this, in case the restore was cut short.
func (r *Run) finishRestore(ctx context.Context) error {
	text, err := r.Host.ReadFile(memberFolder + originFile)
	if text == nil || err != nil {
		return err
	}
	err = pace.Until(ctx, func() error {
		err := r.call(ctx, r.Self.Address, askTimeout, func(ctx context.Context, client *clientv3.Client) error {
			if _, err := client.AlarmDisarm(ctx, &clientv3.AlarmMember{}); err != nil { // all of them
				return err
			}
			_, err := client.Txn(ctx).Then(clientv3.OpDelete(turnKey), clientv3.OpPut(restoredKey, string(text))).Commit()
			return err
		})
		if err == nil {
			return nil
		}
		return cmp.Or(r.Service.Crashed(ctx), retry(failure.EtcdUnhealthy, "finish the restore", err))
	})
	if err != nil {
		return err
	}
	return r.Host.Remove(memberFolder + originFile)
}
