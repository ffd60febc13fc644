package azure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"keelson/agent/failure"
)

const (
	// storageVersion is the first that takes tokens, and Azure Stack Hub has had it since 1811.
	storageVersion = "2017-11-09"
	// storageAudience is the same in every cloud.
	storageAudience = "https://storage.azure.com"
)

// inContainer aims a request at a path beneath the container, and authorizes it.
func (c *Client) inContainer(path string, query url.Values, r request) (request, error) {
	switch {
	case !c.HasStorage():
		return r, missing("storage.account")
	case c.cloud.StorageSuffix == "":
		return r, missing("endpoints.storageSuffix")
	}
	storage := c.config.Storage
	location := url.URL{
		Scheme: "https", Host: storage.Account + ".blob." + c.cloud.StorageSuffix, Path: "/" + storage.Container + path,
		RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20"),
	}
	header := map[string]string{"x-ms-version": storageVersion, "x-ms-date": time.Now().UTC().Format(http.TimeFormat)}
	maps.Copy(header, r.header)
	r.url, r.header, r.authorize = location.String(), header, c.bearer(storageAudience)
	if storage.AccountKey != "" {
		r.authorize = c.sharedKey
	}
	return r, nil
}

// signedHeaders are signed by value, in this order, whether or not they are set.
var signedHeaders = []string{
	"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
	"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
}

// sharedKey signs a request with the account's key.
func (c *Client) sharedKey(r *http.Request) (string, error) {
	storage := c.config.Storage
	key, err := base64.StdEncoding.DecodeString(storage.AccountKey.Reveal())
	if err != nil {
		return "", failure.AzureSettingsUnusable.New("azure.storage.accountKey is not base64")
	}
	lines := []string{r.Method}
	for _, name := range signedHeaders {
		lines = append(lines, r.Header.Get(name))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-ms-") {
			lines = append(lines, lower+":"+r.Header.Get(name))
		}
	}
	lines = append(lines, "/"+storage.Account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	signature := hmac.New(sha256.New, key)
	signature.Write([]byte(strings.Join(lines, "\n")))
	return "SharedKey " + storage.Account + ":" + encode(signature.Sum(nil)), nil
}
