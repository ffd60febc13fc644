package azure

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"keelson/test/lab/layout"
)

// sasPermissions has the letter that each action needs. A listing needs "l" instead.
var sasPermissions = map[string]string{readBlob: "r", writeBlob: "w", deleteBlob: "d", readContainer: "r", writeContainer: "w"}

// checkSignature judges a service or an account shared access signature.
func (s *Services) checkSignature(c *call, account layout.StorageAccount, action string) (refusal reply, refused bool) {
	query := c.URL.Query()
	refuse := func(detail string) (reply, bool) {
		return storageError(http.StatusForbidden, "AuthenticationFailed", "Server failed to authenticate the request. "+detail), true
	}
	needed, level := sasPermissions[action], "o"
	if query.Get("comp") == "list" {
		needed = "l"
	}
	if query.Has("restype") {
		level = "c"
	}
	start, _ := sasTime(cmp.Or(query.Get("st"), "2000-01-01"))
	expiry, valid := sasTime(query.Get("se"))
	switch version := query.Get("sv"); {
	case query.Has("si") || query.Has("skoid") || query.Has("sip"):
		return storageError(http.StatusBadRequest, "NotInTheLab", "The lab has no stored policies, user delegation or address ranges."), true
	case account.Key == nil:
		return noSharedKey(), true
	case version < "2015-04-05" || s.cloud.Stamp != nil && version > newestHubStorage || !valid:
		return refuse("Signature fields not well formed.")
	case query.Get("sig") != Sign(account.Name, account.Key, c.URL.Path, query):
		return refuse("Signature did not match.")
	case time.Now().Before(start) || time.Now().After(expiry):
		return refuse("Signature not valid in the specified time frame.")
	case query.Has("ss") && (!strings.Contains(query.Get("ss"), "b") || !strings.Contains(query.Get("srt"), level)),
		!query.Has("ss") && level == "c" && needed != "l":
		return storageError(http.StatusForbidden, "AuthorizationResourceTypeMismatch", "This request is not authorized to perform this operation using this resource type."), true
	}
	return permissionMismatch(), !strings.Contains(query.Get("sp"), needed)
}

func sasTime(text string) (time.Time, bool) {
	for _, form := range []string{time.RFC3339, "2006-01-02T15:04Z", time.DateOnly} {
		if t, err := time.Parse(form, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// Sign returns the signature of the fields of a token for a container's or a blob's path.
func Sign(account string, key []byte, path string, query url.Values) string {
	return signature(key, signedText(account, path, query))
}

// signedText is the string to sign, whose fields depend on the signature's version.
func signedText(account, path string, query url.Values) string {
	version := query.Get("sv")
	fields := func(names string) (lines []string) {
		for name := range strings.FieldsSeq(names) {
			if (name != "ses" || version >= "2020-12-06") && (name != "sr" && name != "snapshot" || version >= "2018-11-09") {
				lines = append(lines, query.Get(name))
			}
		}
		return lines
	}
	if query.Has("ss") {
		return account + "\n" + strings.Join(fields("sp ss srt st se sip spr sv ses"), "\n") + "\n"
	}
	resource := strings.TrimPrefix(path, "/")
	if query.Get("sr") == "c" {
		resource, _, _ = strings.Cut(resource, "/")
	}
	lines := append(fields("sp st se"), "/blob/"+account+"/"+resource)
	return strings.Join(append(lines, fields("si sip spr sv sr snapshot ses rscc rscd rsce rscl rsct")...), "\n")
}

func noSharedKey() reply {
	return storageError(http.StatusForbidden, "KeyBasedAuthenticationNotPermitted", "Key based authentication is not permitted on this storage account.")
}

func permissionMismatch() reply {
	return storageError(http.StatusForbidden, "AuthorizationPermissionMismatch", "This request is not authorized to perform this operation using this permission.")
}
