package kube

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keelson/agent/failure"
	"keelson/agent/probe"
	"keelson/agent/wait"
)

// name gives a failed request's error the kind of its first broken link, and marks
// it if it can heal.
func (c *Client) name(err error) error {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	if err == nil {
		return nil
	} else if answered {
		return c.nameAnswer(err)
	}
	// Nothing was sent if the user's certificate is damaged, or the kubelet has yet to obtain it.
	if _, unusable := c.connect(); unusable != nil || errors.Is(err, fs.ErrNotExist) {
		return wait.Transient(failure.APIUnauthorized.New("%s: %w", c.Server, err))
	}
	return probe.API.Name(context.Background(), c.Server, err)
}

// Offset returns how far this node's clock is ahead of the server's.
func (c *Client) Offset(ctx context.Context) (time.Duration, error) {
	client, err := c.connect()
	if err != nil {
		return 0, c.name(err)
	}
	offset, err := probe.Offset(ctx, client.Client.Transport, c.Server)
	return offset, c.name(err)
}

// isRead matches the authorizer's refusal of a request that changes nothing.
var isRead = regexp.MustCompile(`cannot (get|list) `)

func (c *Client) nameAnswer(err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return wait.Transient(failure.APIUnauthorized.New("%s answered 401 to %s", c.Server, c.credential()))
	case apierrors.IsTooManyRequests(err):
		if body, _ := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse); strings.Contains(body.Message, "shutting down") {
			return wait.Transient(failure.ControlPlaneNotReady.New("%s is shutting down", c.Server))
		}
		return wait.Transient(failure.APIThrottled.New("%s answered 429: %w", c.Server, err))
	case apierrors.IsForbidden(err) && isRead.MatchString(err.Error()):
		// A new API server makes its roles a moment after it first answers.
		return wait.Transient(failure.APIForbidden.New("%s answered 403: %w", c.Server, err))
	case apierrors.IsInvalid(err) && strings.Contains(err.Error(), "already allocated"):
		// Another master is creating the same Service.
		return wait.Transient(failure.ObjectRejected.Wrap(err))
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return failure.ObjectRejected.Wrap(err)
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		// A new API server makes its namespaces a moment after it first answers.
		return wait.Transient(failure.ObjectRejected.Wrap(err))
	}
	return wait.Transient(failure.ControlPlaneNotReady.New("%s: %w", c.Server, err))
}

// credential describes the user's proof without giving it away. A token's first
// six characters are its public id.
func (c *Client) credential() string {
	if len(c.Token) > 6 {
		return "the token with id " + c.Token.Reveal()[:6]
	}
	return "the certificate " + c.CertFile
}
