package web

import (
	"cmp"
	"io"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// A Request is a line of the server's log.
type Request struct {
	// Client is the public address that the request came from.
	Client netip.Addr
	Method string
	// URL has no query.
	URL string
	// Status is 200 or 404.
	Status int
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) handler(origin string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch file, fault := s.accept(origin, r); {
		case fault == NotFound:
			http.NotFound(w, r)
		case file.Path != "":
			if err := send(w, r, file, fault); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		}
	}
}

// accept logs a request and decides on its answer.
func (s *Server) accept(origin string, r *http.Request) (File, Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	url := origin + r.URL.Path
	file, found := s.find(url, r.URL.Query().Get("ns"))
	fault, status := s.faults.at(url), http.StatusOK
	// Clients of a registry first ask for /v2/ to learn whether they must log in.
	if !found && r.URL.Path != "/v2/" || fault == NotFound {
		fault, status = NotFound, http.StatusNotFound
	}
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	s.requests = append(s.requests, Request{Client: client.Addr(), Method: r.Method, URL: url, Status: status})
	return file, fault
}

// find looks a URL up. containerd tells a mirror which registry it stands for.
func (s *Server) find(url, registry string) (File, bool) {
	candidates := []string{url}
	for _, mirror := range s.mirrors {
		if rest, ok := strings.CutPrefix(url, mirror+"/"); ok {
			candidates = append(candidates, "https://"+rest, "https://"+registry+"/"+rest)
		}
	}
	for _, candidate := range candidates {
		if file, ok := s.catalog[candidate]; ok {
			return file, true
		}
	}
	return File{}, false
}

func send(w http.ResponseWriter, r *http.Request, file File, fault Fault) error {
	f, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var content io.ReaderAt = f
	if fault == Corrupt {
		content = corrupted{f, info.Size() / 2}
	}
	w.Header().Set("Content-Type", cmp.Or(file.MediaType, "application/octet-stream"))
	if file.MediaType != "" {
		w.Header().Set("Docker-Content-Digest", "sha256:"+file.SHA256)
	}
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(content, 0, info.Size()))
	return nil
}
