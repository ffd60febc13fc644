package kube

import (
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"keelson/agent/failure"
	"keelson/agent/wait"
)

// name gives a failed request's error the kind of its first broken link, and marks
// it if it can heal. A master that is still booting shows up at every link but the
// certificate's issuer.
func (c *Client) name(err error) error {
	if err == nil {
		return nil
	}
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return c.nameAnswer(err)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	misnamed, isMisnamed := errors.AsType[x509.HostnameError](err)
	switch {
	case is[*net.DNSError](err):
		return wait.Transient(failure.APINameUnresolved.New("%s: %w", c.Server, err))
	case isMisnamed && c.isOurs(misnamed.Certificate):
		// The master may be waiting for its turn to take the new name.
		return wait.Transient(failure.APIWrongName.New("%s: %w", c.Server, err))
	case isMisnamed:
		return failure.APIUntrusted.New("%s: the certificate is for %q, from %q", c.Server, misnamed.Certificate.Subject, misnamed.Certificate.Issuer)
	case isInvalid && invalid.Reason == x509.Expired:
		return wait.Transient(failure.APICertificateTime.New("%s: %w", c.Server, err))
	case isInvalid || is[x509.UnknownAuthorityError](err):
		return failure.APIUntrusted.New("%s: %w", c.Server, err)
	case errors.Is(err, syscall.ECONNREFUSED):
		return wait.Transient(failure.APIRefused.New("%s: %w", c.Server, err))
	}
	return wait.Transient(failure.APIUnreachable.New("%s: %w", c.Server, err))
}

// isOurs reports whether the cluster's authority signed a certificate. TLS stops at a
// wrong name, before it looks.
func (c *Client) isOurs(certificate *x509.Certificate) bool {
	trust, err := c.tlsConfig()
	if err == nil {
		_, err = certificate.Verify(x509.VerifyOptions{Roots: trust.RootCAs})
	}
	return err == nil
}

func (c *Client) nameAnswer(err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return wait.Transient(failure.APIUnauthorized.New("%s answered 401 to %s", c.Server, c.credential()))
	case apierrors.IsInvalid(err) && strings.Contains(err.Error(), "already allocated"):
		// Another master is creating the same Service.
		return wait.Transient(failure.ObjectRejected.Wrap(err))
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return failure.ObjectRejected.Wrap(err)
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		// A new API server makes its roles and namespaces a moment after it first answers.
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

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
