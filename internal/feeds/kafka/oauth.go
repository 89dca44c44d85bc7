package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// OAuth says where a bearer token comes from. With no TokenURL, the password is the token.
type OAuth struct {
	// TokenURL issues tokens to the client whose id is the user, and whose secret is the password.
	TokenURL string
	// Scope is a list with spaces, and Extensions is NAME:VALUE,NAME:VALUE.
	Scope, Extensions string
}

// renewal is how long before its end a token is replaced. A broker ends the session with the token.
const renewal = time.Minute

// extensionList has the names and values that RFC 7628 allows, but for commas and white space.
var extensionList = regexp.MustCompile(`^([a-zA-Z]+:[!-+\--~]+(,|$))*$`)

func (o OAuth) validate(clientID string) error {
	issuer, err := url.Parse(o.TokenURL)
	switch {
	case !extensionList.MatchString(o.Extensions):
		return errors.New("write extensions as NAME:VALUE,NAME:VALUE")
	case o.TokenURL == "":
		return expect(clientID == "" && o.Scope == "", "token-url beside user and scope")
	case err != nil || issuer.Scheme != "https" && issuer.Scheme != "http" || issuer.Host == "" || issuer.User != nil:
		return errors.New("write token-url as https://HOST/PATH, with no password in it")
	}
	return expect(clientID != "", "the client's id as user")
}

func (o OAuth) mechanism(clientID string, password func() (string, error)) sasl.Mechanism {
	extensions := map[string]string{}
	for pair := range strings.SplitSeq(o.Extensions, ",") {
		if name, value, found := strings.Cut(pair, ":"); found {
			extensions[name] = value
		}
	}
	tokens := oauth2.ReuseTokenSourceWithExpiry(nil, tokenSource{o, clientID, password}, renewal)
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if err != nil {
			return oauth.Auth{}, err
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: extensions}, nil
	})
}

type tokenSource struct {
	OAuth
	clientID string
	password func() (string, error)
}

// Token gives one of unknown life an end of now, since the library would reuse it for ever.
func (s tokenSource) Token() (*oauth2.Token, error) {
	password, err := s.password()
	if err != nil {
		return nil, err
	}
	token := &oauth2.Token{AccessToken: password}
	if s.TokenURL != "" {
		client := clientcredentials.Config{ClientID: s.clientID, ClientSecret: password, TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope)}
		if token, err = client.Token(context.WithValue(context.Background(), oauth2.HTTPClient, issuers)); err != nil {
			return nil, refusalOf(err)
		}
	}
	if token.Expiry.IsZero() {
		token.Expiry = time.Now()
	}
	return token, nil
}

// refusalOf leaves out the body of an answer, which may repeat the request and so the secret.
func refusalOf(err error) error {
	var refused *oauth2.RetrieveError
	if errors.As(err, &refused) {
		return fmt.Errorf("token-url answered %d %.60q", refused.Response.StatusCode, refused.ErrorCode)
	}
	return fmt.Errorf("token-url: %w", err)
}
