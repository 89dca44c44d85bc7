package summing

// PresumeAtOnce makes the Summer act as one that has seen a large fleet.
func (s *Summer) PresumeAtOnce() { s.claims.sightings.used = manySightings }
