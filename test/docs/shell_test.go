package docs_test

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Only what is listed here is ever run. A new command or flag is just parsed, until somebody knows it to be local.
const (
	localCommands = `diagnose,map,ingest,serve,version,help,graph,top,denied,tier-inversions,cycles,coverage,search,properties,diff,dependencies,callers,
blast-radius,unhealthy,service,path,explain,history,request-paths,example-traces,unused,shares,cost,network-policies,alerts,alerts test,
silences,silences add,markers,markers add,cluster status,cluster bad-messages,cluster certs,store status,store backup,store verify,store restore`
	// Their values reach nothing.
	plainFlags = `format,input-format,fields,layers,hops,open-internet,denied,from,to,at,before-from,before-to,service,fail-on,min-requests,factor,
depth,limit,steps,filter,hide,both-ends,group-by,expand,order,endpoint,namespace,cross-zone-price,nat-price,resolved,start,for,comment,rule,url,
retention,memory`
	// Their values must lie in the test's folder.
	pathFlags = "inventory,data,metric-mappings"
)

func listed(list, name string) bool {
	return slices.Contains(strings.Split(strings.ReplaceAll(list, "\n", ""), ","), name)
}

// inFolder also passes names, such as a service's.
func inFolder(word string) bool { return filepath.IsLocal(word) && !strings.Contains(word, "://") }

// statement is a line of a sh block, with its continuations.
type statement struct {
	text string
	// calls holds the words of each program that it runs.
	calls [][]string
	// plain is set if it is just a pipeline of literal words, redirected only within the folder.
	plain bool
}

func statements(t *testing.T, block string) (all []statement) {
	file, err := syntax.NewParser().Parse(strings.NewReader(block), "")
	require.NoError(t, err, block)
	for _, line := range file.Stmts {
		s := statement{text: block[line.Pos().Offset():line.End().Offset()], plain: true}
		syntax.Walk(line, func(node syntax.Node) bool {
			s.note(node)
			return true
		})
		all = append(all, s)
	}
	return all
}

func (s *statement) note(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.CallExpr:
		var words []string
		for _, word := range node.Args {
			words = append(words, literal(word))
		}
		s.calls = append(s.calls, words)
	case *syntax.Redirect:
		s.plain = s.plain && node.Op == syntax.RdrOut && inFolder(literal(node.Word))
	case *syntax.BinaryCmd:
		s.plain = s.plain && node.Op == syntax.Pipe
	case *syntax.Lit:
		s.plain = s.plain && !strings.ContainsAny(node.Value, `~{\`)
	case nil, *syntax.Stmt, *syntax.Word, *syntax.SglQuoted, *syntax.DblQuoted:
	default:
		s.plain = false
	}
}

func literal(word *syntax.Word) string {
	value, _ := expand.Literal(&expand.Config{}, word) // it refuses to substitute a command, which is not plain anyway
	return value
}

// check parses each call of svcmap, and reports whether the statement reaches only the folder and the server.
func (p program) check(s statement, server string) (local bool, err error) {
	local = s.plain
	for _, words := range s.calls {
		if len(words) > 0 && words[0] == "sudo" {
			words = words[1:]
			local = false
		}
		switch {
		case len(words) == 0:
			local = false
		case filepath.Base(words[0]) == "svcmap":
			path, flags, wrong := p.parse(words[1:])
			err = errors.Join(err, wrong)
			local = local && wrong == nil && words[0] == "svcmap" && localCall(path, flags)
		default:
			local = local && words[0] == "curl" && localRequest(words[1:], server)
		}
	}
	return local, err
}

func localCall(path string, flags *pflag.FlagSet) bool {
	local := listed(localCommands, strings.TrimPrefix(path, "svcmap "))
	paths := flags.Args()
	flags.Visit(func(flag *pflag.Flag) {
		if values, repeatable := flag.Value.(pflag.SliceValue); repeatable && listed(pathFlags, flag.Name) {
			paths = append(paths, values.GetSlice()...)
		} else {
			local = local && listed(plainFlags, flag.Name)
		}
	})
	return local && !slices.ContainsFunc(paths, func(path string) bool { return !inFolder(path) })
}

func localRequest(words []string, server string) bool {
	flags := pflag.NewFlagSet("curl", pflag.ContinueOnError)
	flags.BoolP("fail", "f", false, "")
	flags.BoolP("silent", "s", false, "")
	flags.StringArrayP("header", "H", nil, "")
	body := flags.String("data-binary", "none", "")
	if flags.Parse(words) != nil || flags.NArg() != 1 || !inFolder(strings.TrimPrefix(*body, "@")) {
		return false
	}
	target, err := url.Parse(flags.Arg(0))
	return err == nil && target.Scheme+"://"+target.Host == server
}

func TestOnlyWhatIsKnownToBeLocalWouldBeRun(t *testing.T) {
	const server, run, parse, refuse = "http://127.0.0.1:1", "run", "parse", "refuse"
	p := readProgram(t)
	for line, want := range map[string]string{
		"svcmap map logs/ --inventory hosts.csv --format html > map.html": run,
		"svcmap store backup - | svcmap store verify -":                   run,
		"svcmap serve --data ./here &":                                    run,
		"curl -f --data-binary @flows.log '" + server + "/v1/ingest'":     run,
		"curl -f " + server + "0/v1/graph":                                parse,
		"curl -x proxy.invalid " + server:                                 parse,
		"svcmap graph --server http://elsewhere.invalid":                  parse,
		"SVCMAP_SERVER=http://elsewhere.invalid svcmap graph":             parse,
		"svcmap serve --follow s3://bucket":                               parse,
		"svcmap serve --data /var/lib/svcmap":                             parse,
		"svcmap serve --listen 127.0.0.1:7070":                            parse,
		"svcmap agent":                                                    parse,
		"sudo svcmap graph":                                               parse,
		"svcmap map ../logs":                                              parse,
		"svcmap map ~/logs":                                               parse,
		`svcmap map "$HOME"`:                                              parse,
		"svcmap map x$(reboot)":                                           parse,
		"svcmap graph > /etc/map":                                         parse,
		"svcmap graph | your-uploader":                                    parse,
		"svcmap grahp":                                                    refuse,
		"sudo svcmap agent --no-such-flag":                                refuse,
		"hubble observe | svcmap map":                                     refuse,
		"svcmap explain checkout":                                         refuse,
		"svcmap serve --stop-timeout soon":                                refuse,
		"svcmap store migrate begin":                                      refuse,
	} {
		got := parse
		if local, err := p.check(statements(t, line)[0], server); err != nil {
			got = refuse
		} else if local {
			got = run
		}
		assert.Equal(t, want, got, line)
	}
}
