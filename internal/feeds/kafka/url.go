package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const urlForm = "kafka://HOST:PORT[,HOST:PORT]/TOPIC?region=R"

// legalName is Kafka's rule for topics. Regions follow it too.
var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Topic is one topic of one Kafka cluster. It holds no secret, only where to find them.
type Topic struct {
	Brokers      []string
	Name, Region string
	// Group and Options, where set, override those of Config.
	Group   string
	Options readers.Options
	// SessionTimeout is how long the group waits for a silent member. Zero means 6 seconds.
	SessionTimeout time.Duration
	// Readers is how many goroutines share a member's partitions. Zero means one for every two cores, memory permitting.
	Readers int
	// Uncompressed is for a producer whose broker takes no Snappy, as Event Hubs does not.
	Uncompressed bool
	TLS          TLS
	SASL         SASL
}

// Feed names the topic's records in metrics and in gaps in collection.
func (t Topic) Feed() string { return "kafka:" + cmp.Or(t.Region, t.Name) }

// ParseURL reads a URL as docs/kafka.md describes it. Its errors repeat no part that could be a password.
// Its format may be that of a flow log, or one of the others.
func ParseURL(text string, others readers.Others) (Topic, error) {
	topic, err := parseURL(strings.TrimSpace(text))
	if err == nil {
		err = readers.Options{Format: topic.Options.Format, Fields: topic.Options.Fields, Others: others}.Validate()
	}
	if err != nil {
		return Topic{}, fmt.Errorf("Kafka URL: %w", err) //nolint:staticcheck // Kafka is a name
	}
	return topic, nil
}

// parseURL cuts the text itself, because a list of brokers is no host to net/url.
func parseURL(text string) (topic Topic, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if !strings.EqualFold(scheme, "kafka") {
		return topic, errors.New("write it as " + urlForm)
	}
	address, query, _ := strings.Cut(rest, "?")
	if strings.Contains(address, "@") {
		return topic, errors.New("it may not hold a password: use sasl, user, and password-file or password-env")
	}
	brokers, name, _ := strings.Cut(address, "/")
	if topic.Brokers, err = parseBrokers(brokers); err != nil {
		return topic, err
	}
	if topic.Name = strings.TrimSuffix(name, "/"); !legalName.MatchString(topic.Name) {
		return topic, errors.New("it needs one topic, of letters, digits, '.', '_' and '-', as in " + urlForm)
	}
	if err := topic.setParameters(query); err != nil {
		return topic, err
	}
	return topic, errors.Join(topic.TLS.validate(), topic.SASL.validate())
}

func parseBrokers(list string) ([]string, error) {
	brokers := strings.Split(list, ",")
	for i := range brokers {
		brokers[i] = strings.TrimSpace(brokers[i])
		host, port, _ := net.SplitHostPort(brokers[i])
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, fmt.Errorf("broker %d is not HOST:PORT", i+1)
		}
	}
	return brokers, nil
}

func (t *Topic) setParameters(query string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("write its parameters as name=value&name=value, with %25 for '%' and %3B for ';'")
	}
	setters := t.setters()
	seen := map[string]bool{}
	for _, written := range slices.Sorted(maps.Keys(values)) {
		name := strings.ReplaceAll(strings.ToLower(written), "_", "-")
		switch {
		case setters[name] == nil:
			return fmt.Errorf("unknown parameter %q; there are %s", written, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		case seen[name] || len(values[written]) > 1 || values.Get(written) == "":
			return fmt.Errorf("%s needs exactly one value", name)
		}
		seen[name] = true
		if err := setters[name](values.Get(written)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if t.TLS != (TLS{}) && !t.TLS.Enabled {
		if seen["tls"] {
			return errors.New("tls=false contradicts the other tls parameters")
		}
		t.TLS.Enabled = true
	}
	return nil
}

func (t *Topic) setters() map[string]func(string) error {
	text := func(into *string) func(string) error {
		return func(value string) error { *into = value; return nil }
	}
	return map[string]func(string) error{
		"region": func(value string) error {
			t.Region = value
			return expect(legalName.MatchString(value), "letters, digits, '.', '_' and '-'")
		},
		"group":  text(&t.Group),
		"format": text(&t.Options.Format),
		"fields": func(value string) error { t.Options.Fields = readers.ParseFields(value); return nil },
		"session-timeout": func(value string) (err error) {
			t.SessionTimeout, err = time.ParseDuration(value)
			return expect(err == nil && t.SessionTimeout >= time.Second && t.SessionTimeout <= time.Hour, "a duration from 1s to 1h")
		},
		"readers": func(value string) (err error) {
			t.Readers, err = strconv.Atoi(value)
			return expect(err == nil && t.Readers > 0, "a number above 0")
		},
		"compression": func(value string) error {
			t.Uncompressed = strings.EqualFold(value, "none")
			return expect(t.Uncompressed || strings.EqualFold(value, "snappy"), "snappy or none")
		},
		"tls": func(value string) (err error) {
			t.TLS.Enabled, err = strconv.ParseBool(value)
			return expect(err == nil, "true or false")
		},
		"tls-ca":          text(&t.TLS.CA),
		"tls-cert":        text(&t.TLS.Cert),
		"tls-key":         text(&t.TLS.Key),
		"tls-server-name": text(&t.TLS.ServerName),
		"sasl":            func(value string) error { t.SASL.Mechanism = strings.ToUpper(value); return nil },
		"user":            text(&t.SASL.User),
		"password-file":   text(&t.SASL.PasswordFile),
		"password-env":    text(&t.SASL.PasswordEnv),
		"token-url":       text(&t.SASL.OAuth.TokenURL),
		"scope":           text(&t.SASL.OAuth.Scope),
		"extensions":      text(&t.SASL.OAuth.Extensions),
		"credentials":     text(&t.SASL.Keys.Place),
		"profile":         text(&t.SASL.Keys.Profile),
	}
}

func expect(met bool, what string) error {
	if met {
		return nil
	}
	return errors.New("expected " + what)
}
