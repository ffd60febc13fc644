package azure

import (
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"
)

// A Kind is a way in which Azure is known to misbehave.
type Kind string

// The kinds.
const (
	// Throttled answers with Retry-After and 429 or, from storage, 503.
	Throttled Kind = "throttled"
	// RoleMissing answers 403 to a token, as if no role had arrived yet.
	RoleMissing Kind = "role missing"
	// Updating answers 410.
	Updating Kind = "updating"
	// EmptyNetwork answers 200, with no interface.
	EmptyNetwork Kind = "empty network"
	// ShortListing leaves all instances but one out of a listing of interfaces.
	ShortListing Kind = "short listing"
	// SecretExpired refuses a service principal's secret, although it is the right one.
	SecretExpired Kind = "secret expired"
	// KeyDisabled refuses to encrypt and decrypt.
	KeyDisabled Kind = "key disabled"
)

var (
	allServices = []Service{Metadata, Login, ResourceManager, Storage, KeyVault}
	// prone are the services that can have each kind of habit.
	prone = map[Kind][]Service{
		Throttled: allServices, RoleMissing: {ResourceManager, Storage, KeyVault},
		Updating: {Metadata}, EmptyNetwork: {Metadata}, ShortListing: {ResourceManager},
		SecretExpired: {Login}, KeyDisabled: {KeyVault},
	}
)

// A Habit is a spell of bad behaviour. Without Requests it lasts until Behave.
type Habit struct {
	Kind Kind
	// Service is every one that the kind fits, unless set.
	Service Service
	// Host is the name of the one host that suffers, if set.
	Host string
	// Requests is how many suffer. All the pages of a listing are one.
	Requests int
	// RetryAfter is for Throttled. It is rounded up to seconds, and at least one.
	RetryAfter time.Duration
}

// A Tally says what the habits have done, and who has called.
type Tally struct {
	// Shown counts the requests that suffered from each kind.
	Shown map[Kind]int
	// Early counts requests that a client repeated before their Retry-After had passed.
	Early int
	// Calls counts the requests to Resource Manager, by the machine that made them. The operator's are under "".
	Calls map[string]int
}

type habits struct {
	spells []*spell
	tally  Tally
	// notBefore is when each throttled request may be repeated.
	notBefore map[errand]time.Time
}

type spell struct {
	Habit
	shown int
}

// An errand is what a retry has in common with the first try. A client's other
// requests may have been under way when it was told to wait.
type errand struct {
	from               netip.Addr
	method, host, path string
}

func (c *call) errand() errand { return errand{c.from, c.Method, c.Host, c.URL.Path} }

// Misbehave switches habits on.
func (s *Services) Misbehave(list ...Habit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var spells []*spell
	for _, h := range list {
		if services := prone[h.Kind]; services == nil {
			return fmt.Errorf("%q is not one of Azure's habits", h.Kind)
		} else if h.Service != "" && !slices.Contains(services, h.Service) {
			return fmt.Errorf("%q is a habit of %q, not of %q", h.Kind, services, h.Service)
		}
		spells = append(spells, &spell{Habit: h})
	}
	s.habits.spells = append(s.habits.spells, spells...)
	return nil
}

// Behave ends every habit, and keeps the tally.
func (s *Services) Behave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.habits.spells = nil
}

// Tally returns what the habits have done so far.
func (s *Services) Tally() Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Tally{Shown: maps.Clone(s.habits.tally.Shown), Early: s.habits.tally.Early, Calls: maps.Clone(s.habits.tally.Calls)}
}

// show returns the habit of a kind that a call is to suffer from, and counts it.
func (h *habits) show(kind Kind, c *call) *Habit {
	for _, s := range h.spells {
		fits := s.Kind == kind && (s.Service == "" || s.Service == c.service) && (s.Host == "" || s.Host == c.machine.Name)
		lasts := s.Requests == 0 || s.shown < s.Requests
		if fits && lasts {
			if h.tally.Shown == nil {
				h.tally.Shown = map[Kind]int{}
			}
			s.shown++
			h.tally.Shown[kind]++
			return &s.Habit
		}
	}
	return nil
}

// putOff notes that a call is told to wait, and returns for how many seconds.
func (h *habits) putOff(c *call, wait time.Duration) int {
	if h.notBefore == nil {
		h.notBefore = map[errand]time.Time{}
	}
	seconds := max(1, int(math.Ceil(wait.Seconds())))
	h.notBefore[c.errand()] = time.Now().Add(time.Duration(seconds) * time.Second)
	return seconds
}

func (h *habits) noteArrival(c *call) {
	if time.Now().Before(h.notBefore[c.errand()]) {
		h.tally.Early++
	}
	if c.service == ResourceManager {
		if h.tally.Calls == nil {
			h.tally.Calls = map[string]int{}
		}
		h.tally.Calls[c.machine.Name]++
	}
}
