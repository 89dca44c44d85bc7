package cluster

// Active reports whether this member has an activation of an actor.
func (m *Member) Active(kind, identity string) bool {
	_, found := m.hosts[kind].table.Load(identity)
	return found
}

// Inform passes news to this member's activations, which handle it before any message that is sent later. It activates
// nothing and waits for no busy actor: one whose mailbox is full is dropped instead, and so reads the store again.
// An idle actor runs on the caller's goroutine, so its handler must not wait.
func (m *Member) Inform(kind string, calls []Call) {
	h := m.hosts[kind]
	e := m.epoch.Load()
	b := newBatch(e.ctx, e, h, calls)
	b.informing = true
	s := newShift(h)
	defer s.report()
	for i := range b.letters {
		found, active := h.table.Load(b.letters[i].identity)
		if !active {
			continue
		}
		a := found.(*activation)
		switch a.mailbox.offer(&b.letters[i]) {
		case acquired:
			a.run(&b.letters[i], &s)
			a.release()
		case full:
			a.outdated.Store(true)
		case admitted, closed:
		}
	}
}

// Drop drops this member's activations of a kind. A busy one goes after its current message.
func (m *Member) Drop(kind string) { m.DropWhere(kind, func(string) bool { return true }) }

// DropWhere drops some of them.
func (m *Member) DropWhere(kind string, chosen func(identity string) bool) {
	h := m.hosts[kind]
	if h == nil {
		return
	}
	h.each(func(a *activation) {
		if chosen(a.identity) {
			a.outdated.Store(true)
			a.whenIdle((*activation).dropIfStale)
		}
	})
}
