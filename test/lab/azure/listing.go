package azure

import (
	"encoding/base64"
	"encoding/xml"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// blobsPerPage is small: the service may always return fewer than were asked for.
const blobsPerPage = 2

type listedBlob struct {
	Name         string
	LastModified string `xml:"Properties>Last-Modified"`
	Etag         string `xml:"Properties>Etag"`
	Size         int    `xml:"Properties>Content-Length"`
	BlobType     string `xml:"Properties>BlobType"`
}

// list is List Blobs, without delimiters or extras.
func (c *container) list(_ string, request *call) reply {
	query := request.URL.Query()
	if query.Get("delimiter") != "" || query.Get("include") != "" {
		return storageError(http.StatusBadRequest, "NotInTheLab", "The lab lists blobs without delimiter or include.")
	}
	most := blobsPerPage
	if query.Has("maxresults") {
		most, _ = strconv.Atoi(query.Get("maxresults")) // 0 if it is no number
	}
	from, err := base64.StdEncoding.DecodeString(query.Get("marker"))
	if err != nil || most <= 0 {
		return storageError(http.StatusBadRequest, "InvalidQueryParameterValue", "The value of marker or maxresults is invalid.")
	}

	page := struct {
		XMLName        xml.Name `xml:"EnumerationResults"`
		Prefix, Marker string   `xml:",omitempty"`
		Blobs          struct{ Blob []listedBlob }
		NextMarker     string
	}{Prefix: query.Get("prefix"), Marker: query.Get("marker")}
	for _, name := range slices.Sorted(maps.Keys(c.blobs)) {
		if !strings.HasPrefix(name, page.Prefix) || name < string(from) {
			continue
		}
		if len(page.Blobs.Blob) == min(most, blobsPerPage) {
			page.NextMarker = base64.StdEncoding.EncodeToString([]byte(name))
			break
		}
		b := c.blobs[name]
		page.Blobs.Blob = append(page.Blobs.Blob, listedBlob{name, b.lastModified(), b.etag(), len(b.content), "BlockBlob"})
	}
	return xmlReply(http.StatusOK, page)
}

// A Blob describes one of the stored blobs, for a test.
type Blob struct{ Name string }

// Blobs returns the blobs of every container, in order of name.
func (s *Services) Blobs() (blobs []Blob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.containers {
		for name := range c.blobs {
			blobs = append(blobs, Blob{name})
		}
	}
	slices.SortFunc(blobs, func(a, b Blob) int { return strings.Compare(a.Name, b.Name) })
	return blobs
}
