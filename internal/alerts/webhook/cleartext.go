package webhook

import "github.com/svcmap/svcmap/internal/base/cleartext"

// CheckCleartext fails if requests would expose a password in the URL.
func (r Receiver) CheckCleartext(allowed cleartext.Allowed) error {
	return allowed.CheckURL("--receiver "+r.Name, r.url, "")
}
