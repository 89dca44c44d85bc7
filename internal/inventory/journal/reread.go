package journal

import "context"

// Reread replaces what is known of the log with what the store holds, which may be less if it has gone back in time.
// The next step then writes again whatever the sources still say. After an error nothing has changed.
func (j *Journal) Reread(ctx context.Context) error {
	fresh := *j
	fresh.state = state{}
	fresh.written = map[string]uint64{}
	fresh.announced = false
	if err := fresh.catchUp(ctx); err != nil {
		return err
	}
	*j = fresh
	return nil
}
