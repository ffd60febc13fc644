package azure

import (
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/google/uuid"
)

// handler serves one service. Only answer runs under the lock.
func (s *Services) handler(service Service, answer func(*call) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler) // an upload that broke off stores nothing
		}
		reply := s.decide(&call{Request: r, body: body, service: service, from: s.beforeNAT(r)}, answer)
		w.Header().Set("Content-Length", strconv.Itoa(len(reply.body)))
		w.Header().Set("x-ms-request-id", uuid.NewString())
		maps.Copy(w.Header(), reply.header)
		w.WriteHeader(reply.status)
		_, _ = w.Write(reply.body) // the client may be gone, and HEAD has no body
	}
}

func (s *Services) decide(c *call, answer func(*call) reply) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.machine = s.machineAt(c.from)
	s.habits.noteArrival(c)
	if habit := s.habits.show(Throttled, c); habit != nil {
		return throttled(c.service).with("Retry-After", strconv.Itoa(s.habits.putOff(c, habit.RetryAfter)))
	}
	return answer(c)
}

func throttled(service Service) reply {
	const message = "The request is being throttled."
	switch service {
	case Storage:
		// Storage never answers 429.
		return storageError(http.StatusServiceUnavailable, "ServerBusy", "The server is busy.")
	case KeyVault:
		return armError(http.StatusTooManyRequests, "Throttled", message)
	case ResourceManager:
		return armError(http.StatusTooManyRequests, "TooManyRequests", message)
	default:
		return oauthError(http.StatusTooManyRequests, "temporarily_unavailable", message)
	}
}
