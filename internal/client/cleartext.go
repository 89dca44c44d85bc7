package client

import "github.com/svcmap/svcmap/internal/base/cleartext"

// CheckCleartext fails if requests would expose the token, or a password in the server's URL.
func (c *Client) CheckCleartext(allowed cleartext.Allowed) error {
	return allowed.CheckURL("--server", c.server, c.token)
}
