package blocks

// Forget empties the cache. A store that has gone back in time may use a file's name a second time.
func (s *Store) Forget() { s.files.Purge() }
