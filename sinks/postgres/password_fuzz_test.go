package postgres

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithoutPasswords(t *testing.T) {
	for given, want := range map[string]string{
		"postgres://u:hunter2@h:1,i:2/db":                        "postgres://u@h:1,i:2/db",
		"postgres://:hunter2@h":                                  "postgres://@h",
		"postgres://u@h/db?password=hunter2":                     "postgres://u@h/db",
		"postgres://h?a=1&pass%77ord=hunter2&b=2":                "postgres://h?a=1&b=2",
		"postgres://u:a%40b@h?sslpassword=hunter2&PASSWORD=x&a=": "postgres://u@h?a=",
		"postgres://h?a=1;password=hunter2":                      "postgres://h",
		"postgres://u@h/db?passfile=/etc/passwords":              "postgres://u@h/db?passfile=/etc/passwords",
		"host=h password=hunter2":                                "",
	} {
		require.Equal(t, want, WithoutPasswords(given))
	}
}

func FuzzWithoutPasswords(f *testing.F) {
	f.Add("postgres://u:p@h:1/db?password=p&sslmode=disable")
	f.Add("postgresql://h?%70assword=p")
	f.Fuzz(func(t *testing.T, address string) {
		// Some options name files, which a fuzzer must not choose.
		if _, query, _ := strings.Cut(address, "?"); strings.Contains(query, "/") || strings.Contains(query, "%2") {
			return
		}
		t.Setenv("PGPASSWORD", "")
		t.Setenv("PGPASSFILE", "absent")
		if _, err := parseURL(address); err != nil {
			return
		}
		bare := WithoutPasswords(address)
		require.Empty(t, Password(bare))
		require.Equal(t, bare, WithoutPasswords(bare))
	})
}
