package harness

import (
	"flag"
	"fmt"
	"os"
	"testing"
)

// Outside lets a program use the tests' helpers. It runs the work once, cleans up, and reports whether all went well.
func Outside(work func(testing.TB)) bool {
	testing.Init()
	return flag.Set("test.benchtime", "1x") == nil && testing.Benchmark(func(b *testing.B) { work(aloud{b}) }).N > 0
}

// aloud prints what testing.Benchmark would discard.
type aloud struct{ *testing.B }

func (aloud) Logf(format string, args ...any)     { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (a aloud) Errorf(format string, args ...any) { a.Logf(format, args...); a.Fail() }
func (a aloud) Fatalf(format string, args ...any) { a.Logf(format, args...); a.FailNow() }
func (a aloud) Skipf(format string, args ...any)  { a.Fatalf(format, args...) }
