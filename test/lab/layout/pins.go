package layout

import "regexp"

// Repin returns text, which holds the folder's node configs as YAML or within
// JSON, with the digests that they pin replaced by those of served, by URL. The
// lab's builds are not the publishers' bytes. Nothing else changes, so that the
// agent still reads what the generator wrote.
func (f *Folder) Repin(text []byte, served map[string]string) []byte {
	for _, role := range f.Roles {
		for url, pinned := range role.Config.Digests {
			if digest, ok := served[url]; ok {
				// Between key and value there can be quotes and a line break, escaped or not.
				entry := regexp.MustCompile(`(` + regexp.QuoteMeta(url) + `(?:[\s:"']|\\n|\\")+)` + regexp.QuoteMeta(pinned))
				text = entry.ReplaceAll(text, []byte("${1}"+digest))
			}
		}
	}
	return text
}
