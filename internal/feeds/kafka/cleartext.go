package kafka

import "github.com/svcmap/svcmap/internal/base/cleartext"

// CheckCleartext fails if logging in would expose the password. SCRAM never sends it.
func (t Topic) CheckCleartext(allowed cleartext.Allowed) error {
	if err := allowed.CheckURL("token-url of --kafka", t.SASL.OAuth.TokenURL, "the client's secret"); err != nil {
		return err
	}
	if !t.SASL.replayable() || t.TLS.Enabled {
		return nil
	}
	for _, broker := range t.Brokers {
		if err := allowed.Check("the password for --kafka", broker, "add tls=true to the URL"); err != nil {
			return err
		}
	}
	return nil
}
