//go:build linux

package resident

import (
	"errors"
	"net/netip"
	"net/url"
	"os"

	"keelson/test/lab/azure"
	"keelson/test/lab/layout"
	"keelson/test/lab/web"
)

// The resident's methods for Azure's services.
const (
	GetCloud        Method[None, layout.Cloud]                = "Cloud"
	Misbehave       Method[[]azure.Habit, None]               = "Misbehave"
	Behave          Method[None, None]                        = "Behave"
	GetTally        Method[None, azure.Tally]                 = "Tally"
	ListBlobs       Method[None, []azure.Blob]                = "Blobs"
	RotateKey       Method[None, string]                      = "RotateKey"
	ListKeyVersions Method[None, []string]                    = "KeyVersions"
	GetRoutes       Method[None, map[netip.Prefix]netip.Addr] = "Routes"
)

func (s *server) setCloud(l layout.Layout) error {
	s.mu.Lock()
	becomesStamp := s.cloud.Stamp == nil && l.Cloud.Stamp != nil
	s.cloud = l.Cloud
	s.mu.Unlock()
	stamp, services := l.Cloud.Stamp, map[string]web.Service{}
	var names []string
	for origin, handler := range s.azure.Update(l.Cloud, l.Machines) {
		service := web.Service{Handler: handler}
		// Entra ID is Microsoft's, also where a stamp uses it.
		if stamp != nil && (stamp.ADFS || origin != l.Cloud.Login) {
			service.Authority = &stamp.Authority
		}
		services[origin] = service
		if u, err := url.Parse(origin); err == nil {
			names = append(names, u.Hostname())
		}
	}
	if becomesStamp {
		// The stamp's operator trusts it.
		if err := os.WriteFile(s.status.File(Authority), append(s.web.Authority(), stamp.Authority.PEM()...), 0o644); err != nil {
			return err
		}
	}
	return errors.Join(s.web.Handle(services), s.network.NameCloud(names))
}

func (s *server) Cloud(_ None, cloud *layout.Cloud) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	*cloud = s.cloud
	return nil
}

func (s *server) Misbehave(habits []azure.Habit, _ *None) error { return s.azure.Misbehave(habits...) }

func (s *server) Behave(_ None, _ *None) error {
	s.azure.Behave()
	return nil
}

func (s *server) Tally(_ None, tally *azure.Tally) error {
	*tally = s.azure.Tally()
	return nil
}

func (s *server) Blobs(_ None, blobs *[]azure.Blob) error {
	*blobs = s.azure.Blobs()
	return nil
}

func (s *server) RotateKey(_ None, version *string) (err error) {
	*version, err = s.azure.RotateKey()
	return err
}

func (s *server) KeyVersions(_ None, versions *[]string) error {
	*versions = s.azure.KeyVersions()
	return nil
}

func (s *server) Routes(_ None, hops *map[netip.Prefix]netip.Addr) error {
	*hops = s.azure.Routes()
	return nil
}
