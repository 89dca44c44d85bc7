package row

import "github.com/go-faster/jx"

// maxLearned bounds the bytes that a Row spends on members. Past it, they are learned anew.
const maxLearned = 1 << 20

// member is the text between two values of an object, or round its first or last: a comma, a key and a colon, with any
// white space. A program writes its members in few orders, so that the one that came next last time is tried first,
// and keys are compared without being scanned or looked up.
type member struct {
	// words and masks are for the first 16 bytes, and tail is the last 16 of a text that has more.
	words, masks, tail [2]uint64
	// next and other are the two latest members to have followed this one.
	next, other *member
	size        uint16
	column      Column
	// closes is set if this is the closing brace.
	closes bool
	// inner is set if members of the value are wanted.
	inner *scope
	text  string
}

// scope is the members that have been met in the objects at one path.
type scope struct {
	wanted *level
	// start stands before the first member.
	start member
	known map[string]*member
}

// absent matches no text.
var absent = &member{words: [2]uint64{1}, size: 1}

func newScope(wanted *level) *scope {
	return &scope{wanted: wanted, start: member{next: absent, other: absent}, known: map[string]*member{}}
}

// comparedSize is the length up to which a member's words are all of its text.
const comparedSize = 32

// headDiffers and tailDiffers are zero where the text has the member's words.
func (m *member) headDiffers(text *window, at uint16) uint64 {
	return (text.word(at)&m.masks[0] ^ m.words[0]) | (text.word(at+8)&m.masks[1] ^ m.words[1])
}

func (m *member) tailDiffers(text *window, end uint16) uint64 {
	return (text.word(end-16) ^ m.tail[0]) | (text.word(end-8) ^ m.tail[1])
}

func (m *member) standsAt(text *window, at uint16) bool {
	return m.headDiffers(text, at) == 0 && (m.size <= 16 || string(text[at:][:m.size]) == m.text)
}

// scopeOf returns the outermost scope.
func (r *Row) scopeOf(keys *Keys) *scope {
	if r.scopes == nil || r.learned > maxLearned {
		r.scopes = map[*Keys]*scope{}
		r.learned = 0
		r.keys = nil
	}
	if r.keys != keys {
		if r.scopes[keys] == nil {
			r.scopes[keys] = newScope(keys.top)
		}
		r.keys = keys
		r.top = r.scopes[keys]
	}
	return r.top
}

// follow returns the member at a place where the likeliest was not or is too long to tell, or nil if there is none.
func (r *Row) follow(in *scope, previous *member, at uint16) *member {
	if m := previous.next; m.size > comparedSize && m.standsAt(r.text, at) {
		return m
	}
	m := previous.other
	if !m.standsAt(r.text, at) {
		if m = r.readMember(in, previous == &in.start, at); m == nil {
			return nil
		}
	}
	previous.next, previous.other = m, previous.next
	return m
}

func (r *Row) readMember(in *scope, first bool, from uint16) *member {
	text := r.text
	at := text.skipSpace(from, r.size)
	var key []byte
	if text[at] != '}' {
		if !first {
			if text[at] != ',' {
				return nil
			}
			at = text.skipSpace(at+1, r.size)
		}
		end, _ := text.closingQuote(at+1, r.size)
		if text[at] != '"' || end >= r.size {
			return nil
		}
		key = text[at : end+1]
		at = text.skipSpace(end+1, r.size)
		if text[at] != ':' {
			return nil
		}
		if text[at+1] == ' ' {
			at++
		}
	}
	if at >= r.size {
		return nil
	}
	if m := in.known[string(text[from:at+1])]; m != nil {
		return m
	}
	return r.learn(in, from, at+1-from, key)
}

// learn adds a member with a quoted key, or the closing brace.
func (r *Row) learn(in *scope, at, size uint16, key []byte) *member {
	const overhead = 256
	m := &member{text: string(r.text[at:][:size]), size: size, closes: key == nil, next: absent, other: absent}
	m.masks = [2]uint64{1<<(8*min(size, 8)) - 1, 1<<(8*min(max(size, 8)-8, 8)) - 1}
	m.words = [2]uint64{r.text.word(at) & m.masks[0], r.text.word(at+8) & m.masks[1]}
	if size > 16 {
		m.tail = [2]uint64{r.text.word(at + size - 16), r.text.word(at + size - 8)}
	}
	if name, err := jx.DecodeBytes(key).Str(); err == nil && in.wanted.member(name) != nil {
		wanted := in.wanted.member(name)
		m.column = wanted.column
		if wanted.members != nil {
			m.inner = newScope(wanted)
		}
	}
	in.known[m.text] = m
	r.learned = r.learned + int(size) + overhead
	return m
}
