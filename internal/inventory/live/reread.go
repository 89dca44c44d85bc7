package live

import "context"

// Reread has the next step read the stored history from its start, since the store may have lost a part of it.
func (d *Directory) Reread() {
	if d.live != nil {
		d.live.rewound.Store(true)
	}
}

func (l *live) rereadIfAsked(ctx context.Context) error {
	if !l.rewound.Swap(false) {
		return nil
	}
	err := l.journal.Reread(ctx)
	if err != nil {
		l.rewound.Store(true)
	}
	return err
}
