//go:build linux

package lab

import (
	"context"
	"sync"
	"time"
)

// Visit asks the shop for a page from outside, and returns the status.
func (l *Lab) Visit(path string) (int, error) {
	client := l.hosts["outside"].HTTP()
	defer client.CloseIdleConnections()
	response, err := client.Get("http://" + lbAddress + path)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// Pages lists those that visitors ask for.
func Pages() []string { return []string{"/browse", "/basket", "/buy", "/return"} }

// Crowd sends visitors, who do not wait for each other, until it is stopped. With a size of one, twelve come each second, and
// three in a hundred of checkout's requests are refunds.
func (l *Lab) Crowd(size float64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var visitors sync.WaitGroup
	for page, perSecond := range map[string]float64{"/browse": 2, "/basket": 2, "/buy": 8, "/return": 0.25} {
		visitors.Go(func() {
			ticker := time.NewTicker(time.Duration(float64(time.Second) / perSecond / size))
			defer ticker.Stop()
			for ctx.Err() == nil {
				select {
				case <-ctx.Done():
				case <-ticker.C:
					visitors.Go(func() { _, _ = l.Visit(page) }) // pages fail during an incident
				}
			}
		})
	}
	return func() {
		cancel()
		visitors.Wait()
	}
}
