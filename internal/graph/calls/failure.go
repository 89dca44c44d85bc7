package calls

import "bytes"

// The words by which runtimes and proxies name a kind of failure, in lower case and with only their letters.
var (
	timeoutWords = [][]byte{[]byte("timeout"), []byte("timedout"), []byte("deadline")}
	refusalWords = bytes.Fields([]byte(`refused connectexception connecterror connectionerror connectionfail netoperror
		econnreset connectionreset connectionterminated connectionclosed connectionisclosed othersideclosed sockethangup
		brokenpipe unreach noroutetohost getaddrinfo eaiagain unknownhost nosuchhost dnserror nameresolution nohealthyupstream`))
)

// FailureNamed returns Refused or TimedOut for the type or the message of an error that says which it is.
func FailureNamed(text []byte) (kind Measure, known bool) {
	const longest = 256
	letters := make([]byte, 0, longest)
	for _, char := range text[:min(len(text), longest)] {
		if lower := char | 0x20; 'a' <= lower && lower <= 'z' {
			letters = append(letters, lower)
		}
	}
	switch {
	case holdsAny(letters, timeoutWords):
		return TimedOut, true
	case holdsAny(letters, refusalWords), string(letters) == "enotfound", string(letters) == "epipe": // longer words hold these
		return Refused, true
	}
	return Errors, false
}

func holdsAny(text []byte, words [][]byte) bool {
	for _, word := range words {
		if bytes.Contains(text, word) {
			return true
		}
	}
	return false
}
