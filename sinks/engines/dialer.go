package engines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/sinks/postgres"
	"github.com/svcmap/svcmap/sinks/routed"
)

// sealMark stands between a stored URL, which has no password, and the whole URL sealed under each key. No valid
// URL holds it, because it has two @.
const sealMark = " @@sealed:"

const passwordAdvice = "give every member the password in PGPASSWORD or a PGPASSFILE"

var errNoKey = errors.New("the database needs its password, which is never stored in the clear, " +
	"and the members share no secret to seal it with: give them all one --admin-token, or " +
	passwordAdvice + " and leave it out of the URL")

// dialer reaches the databases that the store has been migrated to, and keeps their passwords out of the store.
type dialer struct{ keys keyring }

// Dial implements routed.Dialer. Without the key to a seal it tries the passwords of the environment.
func (d dialer) Dial(ctx context.Context, stored []string) (routed.Engine, error) {
	urls := make([]string, len(stored))
	var locked bool
	for i, url := range stored {
		parts := strings.Split(url, sealMark)
		urls[i] = parts[0]
		if whole, opened := d.keys.unseal(parts[1:]); opened {
			urls[i] = whole
		} else if len(parts) > 1 {
			locked = true
		}
	}
	engine, err := openEngine(ctx, Config{URLs: urls})
	if err != nil && locked {
		return engine, fmt.Errorf("%w; its password is sealed with the admin token, the password of --store "+
			"or the key file of the time, and this member has none of them: bring one back, or %s", err, passwordAdvice)
	}
	if err != nil && !slices.Equal(urls, stored) {
		// The password may have been changed since it was sealed.
		if engine, again := openEngine(ctx, Config{URLs: withoutPasswords(urls)}); again == nil {
			return engine, nil
		}
	}
	return engine, err
}

// Conceal implements routed.Dialer.
func (d dialer) Conceal(ctx context.Context, urls []string) ([]string, error) {
	plain := make([]string, len(urls))
	for i, url := range urls {
		plain[i], _, _ = strings.Cut(url, sealMark)
	}
	concealed := withoutPasswords(plain)
	if slices.Equal(concealed, plain) {
		return urls, nil
	}
	keys := d.keys.shared
	if !connects(ctx, concealed) {
		own, err := d.keys.withOwn()
		if len(own) == 0 {
			return nil, errors.Join(errNoKey, err)
		}
		keys = own
	}
	for i, url := range plain {
		if concealed[i] == url {
			continue
		}
		for _, key := range keys {
			sealed, err := seal(key, url)
			if err != nil {
				return nil, err
			}
			concealed[i] += sealMark + sealed
		}
	}
	return concealed, nil
}

func withoutPasswords(urls []string) []string {
	bare := make([]string, len(urls))
	for i, url := range urls {
		bare[i] = postgres.WithoutPasswords(url)
	}
	return bare
}

func connects(ctx context.Context, urls []string) bool {
	parts, err := openParts(ctx, Config{URLs: urls})
	return errors.Join(err, rules.CloseAll(parts)) == nil
}
