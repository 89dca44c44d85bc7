package decide

import "unsafe"

// book is the facts of one period by subject. Facts are never taken out.
type book struct {
	subjects map[uint64][]fact
	// recent holds the latest facts of crowded subjects, so that adding one does not move all the others.
	recent map[uint64][]fact
	// facts counts them, room the places in their lists, and textBytes their texts.
	facts, room, textBytes int
}

// factList is the facts of a subject in one period, in two parts that are each sorted by key.
type factList [2][]fact

func (b *book) list(subject uint64) factList {
	return factList{b.subjects[subject], b.recent[subject]}
}

func (l factList) len() int { return len(l[0]) + len(l[1]) }

func (l factList) all(yield func(*fact) bool) {
	for _, part := range l {
		for i := range part {
			if !yield(&part[i]) {
				return
			}
		}
	}
}

// find returns nil if there is no such fact.
func (l factList) find(k *key) *fact {
	for _, part := range l {
		if at, found := search(part, k); found {
			return &part[at]
		}
	}
	return nil
}

// beginsWith reports whether the lowest tag of either part is this one.
func (l factList) beginsWith(tag uint32) bool {
	return len(l[0]) > 0 && l[0][0].tag == tag || len(l[1]) > 0 && l[1][0].tag == tag
}

// search returns the place that a key has or would have in a list.
func search(list []fact, k *key) (at int, found bool) {
	end := len(list)
	for at < end {
		middle := int(uint(at+end) >> 1)
		switch order := list[middle].compare(k); {
		case order == 0:
			return middle, true
		case order < 0:
			at = middle + 1
		default:
			end = middle
		}
	}
	return at, false
}

// insert adds sorted facts that the subject lacks.
func (b *book) insert(subject uint64, more []fact) {
	const olderPerRecent = 16
	b.facts += len(more)
	for i := range more {
		b.textBytes += more[i].textBytes()
	}
	list := b.list(subject)
	if list[1] != nil || len(list[0]) > crowded {
		more = b.merged(list[1], more)
		if len(more) <= 1+len(list[0])/olderPerRecent {
			b.recent[subject] = more
			return
		}
		delete(b.recent, subject)
		b.room -= cap(more)
	}
	b.subjects[subject] = b.merged(list[0], more)
}

// merged adds sorted facts to a sorted list, in place if it has the room.
func (b *book) merged(list, more []fact) []fact {
	old := len(list)
	if size := old + len(more); size > cap(list) {
		b.room += size + old/4 - cap(list)
		list = append(make([]fact, 0, size+old/4), list...)
	}
	list = list[:old+len(more)]
	for i := len(more) - 1; i >= 0; i-- {
		at, _ := search(list[:old], &more[i].key)
		copy(list[at+i+1:], list[at:old])
		list[at+i] = more[i]
		old = at
	}
	return list
}

func (f *fact) textBytes() int {
	if f.text == nil {
		return 0
	}
	return int(unsafe.Sizeof(text{})) + len(f.text.detail) + len(f.text.told)
}
