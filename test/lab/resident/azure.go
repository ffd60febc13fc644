//go:build linux

package resident

import (
	"keelson/test/lab/azure"
	"keelson/test/lab/layout"
)

func (s *server) SetCloud(l layout.Layout, _ *None) error {
	s.mu.Lock()
	s.cloud = l.Cloud
	s.mu.Unlock()
	return s.web.Handle(s.azure.Update(l.Cloud, l.Machines))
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

func (s *server) ReadBlob(name string, content *[]byte) (err error) {
	*content, err = s.azure.ReadBlob(name)
	return err
}
