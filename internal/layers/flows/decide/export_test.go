package decide

// SetCrowded lets few facts have a summary.
func SetCrowded(facts int) (restore func()) {
	before := crowded
	crowded = facts
	return func() { crowded = before }
}
