package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"keelson/agent/etcd/membership"
	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/wait"
)

// pace is slower than for a single check, since each look asks every master.
var pace = wait.Pace{Min: 50 * time.Millisecond, Max: 2 * time.Second}

// A Service is this master's etcd.
type Service interface {
	Start(context.Context) error
	Stop(context.Context) error
	// Crashed returns the failure, with the reason from the log, if etcd has stopped by itself.
	Crashed(context.Context) error
}

// A Run is one run of the agent's work on this master's place in the cluster.
type Run struct {
	*Master
	Host    *host.Host
	Service Service
	// Stopped is set while etcd has data and has yet to be started. That waits for a look around.
	Stopped bool
	// Did lists what has been changed.
	Did []string

	founded bool
}

// decide looks no further than it must: a healthy member asks no one else.
func (r *Run) decide(ctx context.Context) (membership.Action, sight, error) {
	s, err := r.lookHere(ctx, r.Host)
	if err != nil {
		return membership.Action{}, s, err
	}
	if action := membership.Decide(s.View); action.Verb == membership.Done {
		return action, s, nil
	}
	r.lookAround(ctx, &s)
	s.Stopped = r.Stopped
	action := membership.Decide(s.View)
	if action.Verb == membership.Hold && s.Own.Answer.Blank && len(s.Serving()) == 0 && s.trouble == nil && !s.Recorded() {
		s.Record, s.trouble = r.readRecord(ctx)
		action = membership.Decide(s.View)
	}
	if action.Verb != membership.Hold {
		return action, s, nil
	}
	if s.OtherRestores() { // this master's etcd may be stopping because it has just been removed
		return action, s, action.Err
	}
	if !s.Own.Answer.Blank && !r.Stopped {
		if err := r.Service.Crashed(ctx); err != nil {
			return action, s, err
		}
	}
	// A master with data needs Azure only to find that others are gone.
	if wait.IsTransient(action.Err) && s.trouble != nil && s.Own.Answer.Blank {
		return action, s, s.trouble
	}
	return action, s, action.Err
}

// Settled waits until it knows whether Join would have anything to do, and does none of it.
func (r *Run) Settled(ctx context.Context) (bool, error) {
	var action membership.Action
	err := pace.Until(ctx, func() (err error) {
		action, _, err = r.decide(ctx)
		return err
	})
	// A run that was killed after etcd had started has left these.
	leftOver := slices.ContainsFunc([]string{memberFolder + originFile, promiseFile, InitialFile}, r.Host.Exists)
	return action.Verb == membership.Done && !leftOver, err
}

// Join acts until this master is a voter of a cluster with a quorum. Each action
// leaves a state that the next look understands, so a run may be killed anywhere.
func (r *Run) Join(ctx context.Context) error {
	_, err := r.join(ctx, false)
	return err
}

// Found is Join, unless this master founds the cluster. It then returns
// as soon as etcd runs, and leaves the wait for a quorum to Join.
func (r *Run) Found(ctx context.Context) (founded bool, err error) { return r.join(ctx, true) }

func (r *Run) join(ctx context.Context, untilFounded bool) (early bool, err error) {
	if err := r.abandonStart(ctx); err != nil {
		return false, err
	}
	if err := r.repeat(ctx, func(ctx context.Context) (membership.Action, sight, error) {
		if early = untilFounded && r.founded; early {
			return membership.Action{Verb: membership.Done}, sight{}, nil
		}
		return r.decide(ctx)
	}); err != nil || early {
		return early, err
	}
	return false, errors.Join(r.finishRestore(ctx), r.Host.Remove(InitialFile), r.Host.Remove(promiseFile))
}

// repeat decides and acts until the decision is Done.
func (r *Run) repeat(ctx context.Context, decide func(context.Context) (membership.Action, sight, error)) error {
	return pace.Until(ctx, func() error {
		for {
			action, s, err := decide(ctx)
			if err != nil || action.Verb == membership.Done {
				return err
			}
			if err := r.act(ctx, action, s); err != nil {
				return err
			}
			r.Host.Log.Info("etcd", zap.Stringer("did", action))
			if action.Verb != membership.Promise {
				r.Did = append(r.Did, action.String())
			}
		}
	})
}

func (r *Run) act(ctx context.Context, action membership.Action, s sight) error {
	switch action.Verb {
	case membership.Promise:
		text, err := json.Marshal(action.List)
		return errors.Join(err, r.Host.WriteFile(promiseFile, text, public))
	case membership.Found:
		err := r.start(ctx, action.List, "new")
		r.founded = err == nil
		return err
	case membership.Start:
		return r.start(ctx, action.List, "existing")
	case membership.Resume:
		r.Stopped = false
		return r.Service.Start(ctx)
	case membership.SetAside:
		return r.setAside(ctx)
	}

	own := []string{URL(r.Self.Address, PeerPort)}
	err := r.call(ctx, s.Serving()[0].Address, changeTimeout, func(ctx context.Context, client *clientv3.Client) (err error) {
		switch action.Verb {
		case membership.Remove:
			_, err = client.MemberRemove(ctx, action.Member.ID)
		case membership.Promote:
			_, err = client.MemberPromote(ctx, action.Member.ID)
		case membership.Move:
			_, err = client.MemberUpdate(ctx, action.Member.ID, own)
		case membership.AddLearner:
			if _, err = client.Put(ctx, joinerPrefix+r.Self.Address.String(), r.Self.Name); err == nil {
				_, err = client.MemberAddAsLearner(ctx, own)
			}
		default:
			panic(fmt.Sprint("etcd: no way to ", action))
		}
		return err
	})
	if err == nil {
		return nil
	}
	// etcd has checks of its own: a learner must have caught up, and the members must
	// have been connected for five seconds.
	return retry(failure.EtcdJoinBlocked, action.String(), err)
}

// start starts a blank etcd, and returns once it has data.
func (r *Run) start(ctx context.Context, list []membership.Master, state string) error {
	// Whatever is here has no log, so etcd would write over it.
	if err := r.setAside(ctx); err != nil {
		return err
	}
	members := make([]string, len(list))
	for i, m := range list {
		members[i] = cmp.Or(m.Name, fmt.Sprint("unnamed-", i)) + "=" + URL(m.Address, PeerPort)
	}
	initial := fmt.Sprintf("ETCD_INITIAL_CLUSTER=%q\nETCD_INITIAL_CLUSTER_STATE=%s\n", strings.Join(members, ","), state)
	if err := r.Host.WriteFile(InitialFile, []byte(initial), public); err != nil {
		return err
	}
	r.Stopped = false
	err := r.Service.Start(ctx)
	if err == nil {
		err = wait.Brisk.Until(ctx, func() error {
			if hasData, err := HasData(r.Host); hasData || err != nil {
				return err
			}
			return cmp.Or(r.Service.Crashed(ctx), wait.Transient(failure.EtcdUnhealthy.New("etcd has not written its log yet")))
		})
	}
	if err == nil {
		return r.Host.Remove(InitialFile)
	}
	// The members changed between the look and the start, so the next look decides afresh.
	outdated := slices.ContainsFunc([]string{"error validating peerURLs", "cannot fetch cluster info", "already been bootstrapped"},
		func(sign string) bool { return strings.Contains(err.Error(), sign) })
	if outdated {
		err = wait.Transient(err)
	}
	ctx, cancel := wait.Shield(ctx, time.Minute)
	defer cancel()
	return cmp.Or(r.abandonStart(ctx), err)
}

// abandonStart keeps a blank etcd from starting later, on a decision that is by then old.
func (r *Run) abandonStart(ctx context.Context) error {
	if hasData, err := HasData(r.Host); hasData || err != nil {
		return err
	}
	if err := errors.Join(r.Service.Stop(ctx), r.Host.Remove(InitialFile)); err != nil {
		return err
	}
	if hasData, err := HasData(r.Host); !hasData {
		return err
	}
	return r.Service.Start(ctx) // it got that far just before it was stopped
}

// setAside moves etcd's data to a new folder on the same disk. Nothing ever deletes it.
func (r *Run) setAside(ctx context.Context) error {
	if !r.Host.Exists(memberFolder) {
		return nil
	}
	if err := r.Service.Stop(ctx); err != nil {
		return err
	}
	aside := DataFolder + "/aside-" + time.Now().UTC().Format("20060102T150405.000Z")
	if err := os.Mkdir(r.Host.Path(aside), 0o700); err != nil {
		return err
	}
	r.Did = append(r.Did, "keep the old data in "+aside)
	return r.Host.Rename(memberFolder, aside+"/member")
}
