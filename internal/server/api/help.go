package api

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/dustin/go-humanize"
)

// Parameter is a field of a query's input. Besides huma's tags, it may have one of these:
//
//	help      makes it a flag, and describes it in the OpenAPI document too. Braces mark the name of the flag's value.
//	argument  makes it an argument of the command, with this name. One in brackets may be left out.
type Parameter struct {
	Name string
	Kind reflect.Kind
	// Default is empty for the zero value.
	Default  string
	Help     string
	Argument string
}

// Flags lists the parameters that the command takes as flags: the common ones, and then the most specific first.
func (q Query) Flags() []Parameter {
	usualLimit := "all"
	if q.Extend == nil {
		usualLimit = strconv.Itoa(cmp.Or(q.Limit, usualPage))
	}
	return slices.DeleteFunc(q.parameters(usualLimit), func(p Parameter) bool {
		return p.Help == "" || slices.Contains(q.Command.Without, p.Name)
	})
}

// Arguments lists the parameters that the command takes as arguments, in order.
func (q Query) Arguments() []Parameter {
	return slices.DeleteFunc(q.parameters(""), func(p Parameter) bool { return p.Argument == "" })
}

func (q Query) parameters(usualLimit string) (all []Parameter) {
	usualRange := "an hour"
	if q.Days > 0 {
		usualRange = fmt.Sprintf("%d days", q.Days)
	}
	defaults := map[string]string{"from": usualRange + " before --to", "limit": usualLimit}
	fields := reflect.VisibleFields(q.input)
	slices.SortStableFunc(fields, func(a, b reflect.StructField) int { return cmp.Compare(rank(a), rank(b)) })
	for _, field := range fields {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		if name == "" {
			continue
		}
		help := cmp.Or(q.Help[name], field.Tag.Get("help"))
		if usual, varies := defaults[name]; varies && !strings.Contains(help, "(default:") {
			help += " (default: " + usual + ")"
		}
		all = append(all, Parameter{
			Name: name, Kind: field.Type.Kind(), Default: field.Tag.Get("default"),
			Help: help, Argument: field.Tag.Get("argument"),
		})
	}
	return all
}

func rank(field reflect.StructField) int {
	if _, common := reflect.TypeFor[Common]().FieldByName(field.Name); common {
		return 0
	}
	return len(field.Index)
}

// describe gives the parameters of the query's operation their help.
func (q Query) describe(operation *huma.Operation) {
	for _, p := range q.parameters(humanize.Comma(int64(cmp.Or(q.Limit, usualPage)))) {
		for _, described := range operation.Parameters {
			if described.Name == p.Name && p.Help != "" {
				described.Description = sentence(p.Help)
				described.Schema.Description = described.Description
			}
		}
	}
}

var flagInHelp = regexp.MustCompile(`--[a-z-]+`)

// sentence rewrites a flag's help for those who call the route.
func sentence(help string) string {
	text := flagInHelp.ReplaceAllStringFunc(help, func(flag string) string {
		return "`" + strings.ReplaceAll(flag[2:], "-", "_") + "`"
	})
	text = strings.NewReplacer("{", "", "}", "").Replace(text)
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
