package apimodel

import (
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"keelson/agent/input"
)

// Validate checks a model that has its defaults. Problems stop generation;
// warnings are for settings that are risky or have no effect.
//
// Addresses, versions, keys and whatever a node config checks by itself are
// left to the code that uses them, so that each rule exists once.
func (m *Model) Validate() (problems, warnings input.Problems) {
	c := checker{Model: m}
	c.refuse(m.APIVersion == "", "apiVersion", `is required: "vlabs"`)
	c.location()
	c.tags("tags", m.Tags)
	c.kubernetes()
	c.master()
	c.pools()
	for _, role := range m.Roles() {
		c.machines(role)
	}
	c.linux()
	c.windows()
	c.identities()
	c.entra()
	c.cloud()
	return c.problems, c.warnings
}

type checker struct {
	*Model
	problems, warnings input.Problems
}

// A form is a pattern, and how a message describes it. Compiling them all would
// take a tenth of a run, and most models need few.
type form struct {
	pattern func() *regexp.Regexp
	words   string
}

func newForm(pattern, words string) form {
	return form{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }), words}
}

var (
	locationForm = newForm(`[a-z0-9][a-z0-9-]*`, "a region such as westus2")
	nameForm     = newForm(`[A-Za-z0-9][\w.-]*`, "letters, digits, dots, hyphens and underscores")
	guidForm     = newForm(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, "a GUID")
	sha256Form   = newForm(`(?i)[0-9a-f]{64}`, "a SHA-256 of 64 hex digits")
)

func (c *checker) required(path, value string) bool {
	if value == "" {
		c.problems.Add(path, "is required")
	}
	return value != ""
}

// needs checks a value that must be given.
func (c *checker) needs(path, value string, f form) bool {
	return c.required(path, value) && c.allows(path, value, f)
}

// allows checks a value that may be left out.
func (c *checker) allows(path, value string, f form) bool {
	good := value == "" || f.pattern().MatchString(value)
	if !good {
		c.problems.Add(path, "must be %s, found %.80q", f.words, value)
	}
	return good
}

// within checks a number that 0 leaves unset.
func (c *checker) within(path string, value, least, most int) {
	if value != 0 && (value < least || value > most) {
		c.problems.Add(path, "must be from %d to %d, found %d", least, most, value)
	}
}

// refuse adds a problem if a condition holds.
func (c *checker) refuse(condition bool, path, format string, args ...any) {
	if condition {
		c.problems.Add(path, format, args...)
	}
}

// warn adds a warning if a condition holds.
func (c *checker) warn(condition bool, path, format string, args ...any) {
	if condition {
		c.warnings.Add(path, format, args...)
	}
}

// resourceID checks an ID that may be left out. kind is the ID's end, with * for each name.
func (c *checker) resourceID(path, id, kind string) bool {
	want := "/subscriptions/*/resourceGroups/*/providers/" + kind
	good := id == "" || slices.EqualFunc(strings.Split(want, "/"), strings.Split(id, "/"), func(want, part string) bool {
		return want == "*" && part != "" && !strings.ContainsAny(part, " \t\r\n'\"\\") || strings.EqualFold(want, part)
	})
	c.refuse(!good, path, "must be a resource ID of the form %s, found %.300q", want, id)
	return good
}

// url checks a URL that may be left out. It is never quoted: it may hold a password or a token.
func (c *checker) url(path, location string) {
	u, err := url.Parse(location)
	good := location == "" || err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
	c.refuse(!good, path, "must be a URL that starts with https:// or http://")
}

func (c *checker) base64(path string, data Secret) []byte {
	decoded, err := base64.StdEncoding.DecodeString(data.Reveal())
	c.refuse(err != nil, path, "must be base64")
	return decoded
}

func (c *checker) location() {
	if c.allows("location", c.Location, locationForm) && c.Location != "" && c.CustomCloud == nil && !slices.Contains(regions, c.Location) {
		c.warnings.Add("location", "%q is not a region that Keelson knows%s", c.Location, DidYouMean(c.Location, regions))
	}
}

// DidYouMean returns the end of a message that offers the nearest known word, if one is near.
func DidYouMean(word string, known []string) string {
	if near := input.Nearest(word, known); near != "" {
		return `; did you mean "` + near + `"?`
	}
	return ""
}

func (c *checker) tags(path string, tags map[string]string) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		at := input.Join(path, name)
		c.refuse(name == "" || utf8.RuneCountInString(name) > 512 || strings.ContainsAny(name, `<>%&\?/`), at, `a tag's name has 1 to 512 characters, none of them one of < > %% & \ ? /`)
		c.refuse(utf8.RuneCountInString(tags[name]) > 256, at, "a tag's value has at most 256 characters")
		c.refuse(seen[strings.ToLower(name)], at, "differs from another tag only in case, which Azure ignores")
		seen[strings.ToLower(name)] = true
	}
}
