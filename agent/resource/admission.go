package resource

import (
	"context"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"keelson/agent/admit"
	"keelson/agent/failure"
	"keelson/agent/kube"
	"keelson/agent/plan"
	"keelson/agent/wait"
)

const (
	// askAfter is the time between looks at the cluster's requests. Most are granted before the first.
	askAfter = 3 * time.Second
	// backedOff is the wait for a client certificate after which a new kubelet is the quicker. One that has been refused
	// lists its Node, its pods and the Services at ever longer intervals, up to a minute, and starts no pod until it has.
	backedOff = 10 * time.Second
)

// An Admission is a certificate that a worker's kubelet has asked the masters for.
type Admission struct {
	// File is where the kubelet keeps it.
	File    string
	Serving bool
	Node    string
	// API is a user who may list requests.
	API     *kube.Client
	Kubelet Supervised
}

func (a Admission) what() string {
	if a.Serving {
		return "serving certificate"
	}
	return "client certificate"
}

// Spec implements plan.Resource.
func (a Admission) Spec() plan.Spec {
	return plan.Spec{Name: "the kubelet's " + a.what(), Effect: plan.OverSocket}
}

// Observe implements plan.Resource.
func (a Admission) Observe(ctx context.Context, env plan.Env) (*plan.Change, error) {
	began := time.Now()
	if err := a.await(ctx, env); err != nil || a.Serving || time.Since(began) < backedOff {
		return nil, err
	}
	return &plan.Change{Summary: "restart the kubelet, which has backed off without it", Apply: func(ctx context.Context) error {
		return restartKubelet(ctx, env, a.Kubelet)
	}}, nil
}

// await takes a denial as final only once the kubelet has asked again during
// this wait: an earlier one may be of a fault that has since been mended.
func (a Admission) await(ctx context.Context, env plan.Env) error {
	cause := wait.Transient(failure.NodeNotRegistered.New("the kubelet's request for a %s has not been granted", a.what()))
	asked, first := time.Now(), ""
	var csr *certificatesv1.CertificateSigningRequest
	return a.Kubelet.While(ctx, env, asked, func(ctx context.Context) error {
		if env.Exists(a.File) {
			return nil
		} else if time.Since(asked) < askAfter {
			return cause
		}
		asked = time.Now()
		if csr = a.follow(ctx, csr); csr == nil {
			return cause
		}
		if first == "" {
			first = csr.Name
		}
		switch answer := admit.Answer(csr); {
		case answer == nil:
			cause = wait.Transient(failure.NodeNotRegistered.New(
				"no master has answered %s, the request for a %s; a machine that takes an earlier one's name waits 40 s", csr.Name, a.what()))
		case answer.Type == certificatesv1.CertificateApproved:
			cause = wait.Transient(failure.NodeNotRegistered.New("%s is approved, and the kubelet does not have the %s yet: the controller manager signs it", csr.Name, a.what()))
		default:
			// An address may be that of a deleted machine whose Node is about to go.
			if cause = failure.NodeNotAdmitted.New("%s, for a %s: %s", csr.Name, a.what(), answer.Message); csr.Name == first || a.Serving {
				cause = wait.Transient(cause)
			}
		}
		return cause
	})
}

// follow returns a request as it is now, while it is still on its way, and otherwise the newest.
// A listing has every worker's request, so in a crowd each must take as few as it can.
func (a Admission) follow(ctx context.Context, last *certificatesv1.CertificateSigningRequest) *certificatesv1.CertificateSigningRequest {
	if last != nil {
		var now certificatesv1.CertificateSigningRequest
		exists, _ := a.API.Get(ctx, admit.RequestsPath+"/"+last.Name, &now) // the listing is the second try
		if answer := admit.Answer(&now); exists && (answer == nil || answer.Type == certificatesv1.CertificateApproved && now.Status.Certificate == nil) {
			return &now
		}
	}
	return a.newest(ctx)
}

// newest returns this node's latest request, if one can be seen.
func (a Admission) newest(ctx context.Context) (newest *certificatesv1.CertificateSigningRequest) {
	_, _ = kube.List(ctx, a.API, admit.RequestsPath, func(csr *certificatesv1.CertificateSigningRequest) {
		r := admit.Read(csr)
		if r != nil && r.Node == a.Node && r.Serving == a.Serving && (newest == nil || newest.CreationTimestamp.Before(&csr.CreationTimestamp)) {
			newest = csr
		}
	})
	return newest
}
