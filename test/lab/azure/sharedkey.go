package azure

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"keelson/test/lab/layout"
)

// signedHeaders are the standard headers in a string to sign, in its order.
var signedHeaders = []string{
	"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
	"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
}

// signedBy checks a request's Shared Key signature, and that it is fresh.
func signedBy(account layout.StorageAccount, r *http.Request) bool {
	sent, err := http.ParseTime(cmp.Or(r.Header.Get("x-ms-date"), r.Header.Get("Date")))
	if err != nil || time.Since(sent).Abs() > 15*time.Minute {
		return false
	}
	return r.Header.Get("Authorization") == "SharedKey "+account.Name+":"+signature(account.Key, stringToSign(account.Name, r))
}

func signature(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func stringToSign(account string, r *http.Request) string {
	lines := []string{r.Method}
	for _, name := range signedHeaders {
		value := r.Header.Get(name)
		if name == "Content-Length" && value == "0" || name == "Date" && r.Header.Get("x-ms-date") != "" {
			value = ""
		}
		lines = append(lines, value)
	}
	headers := lowerKeys(r.Header)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if strings.HasPrefix(name, "x-ms-") {
			lines = append(lines, name+":"+strings.Join(headers[name], ","))
		}
	}
	lines = append(lines, "/"+account+r.URL.EscapedPath())
	parameters := lowerKeys(r.URL.Query())
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		lines = append(lines, name+":"+strings.Join(slices.Sorted(slices.Values(parameters[name])), ","))
	}
	return strings.Join(lines, "\n")
}

func lowerKeys(values map[string][]string) map[string][]string {
	lower := map[string][]string{}
	for name, list := range values {
		lower[strings.ToLower(name)] = list
	}
	return lower
}
