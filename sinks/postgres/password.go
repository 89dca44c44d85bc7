package postgres

import (
	"net/url"
	"slices"
	"strings"
)

// WithoutPasswords returns a URL that Open accepts, less the password after its user and the options password and
// sslpassword. The rest is left as it was written.
func WithoutPasswords(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return ""
	}
	if credentials, place, found := strings.Cut(rest, "@"); found {
		user, _, _ := strings.Cut(credentials, ":")
		rest = user + "@" + place
	}
	place, query, _ := strings.Cut(rest, "?")
	options := strings.Split(query, "&")
	if kept := slices.DeleteFunc(slices.Clone(options), namesPassword); len(kept) < len(options) {
		rest = strings.TrimSuffix(place+"?"+strings.Join(kept, "&"), "?")
	}
	return scheme + "://" + rest
}

// namesPassword also finds one that is misspelt in case, or that a wrong separator has made a part of another option.
func namesPassword(option string) bool {
	if decoded, err := url.PathUnescape(option); err == nil {
		option = decoded
	}
	return strings.Contains(strings.ToLower(strings.Join(strings.Fields(option), "")), "password=")
}

// Password returns the one that a URL connects with, wherever it comes from, or "".
func Password(address string) string {
	config, err := parseURL(address)
	if err != nil {
		return ""
	}
	return config.ConnConfig.Password
}
