package diagnosis

import "math"

// noticeable is the surprise from which two shares count as different: odds of about 150 to 1.
const noticeable = 5

// share is some calls, and how many of them were bad.
type share struct{ all, bad float64 }

func (s share) rate() float64 { return ratio(s.bad, s.all) }

func (s share) likelihood() (log float64) {
	for _, part := range [2]float64{s.bad, s.all - s.bad} {
		if part > 0 {
			log += part * math.Log(part/s.all)
		}
	}
	return log
}

// surprise is the logarithm of how much likelier the calls are if the second share is higher than the first than if
// they are one. It is half of the G-test's statistic.
func surprise(normal, during share) float64 {
	if normal.all == 0 || during.rate() <= normal.rate() {
		return 0
	}
	return normal.likelihood() + during.likelihood() - share{normal.all + during.all, normal.bad + during.bad}.likelihood()
}
