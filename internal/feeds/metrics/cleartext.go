package metrics

import "github.com/svcmap/svcmap/internal/base/cleartext"

// CheckCleartext fails if requests would expose a password in the URL. The flag is the one that gave it.
func (r Remote) CheckCleartext(flag string, allowed cleartext.Allowed) error {
	return allowed.CheckURL(flag, r.url, "")
}
