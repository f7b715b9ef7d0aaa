package cloud

import (
	"context"
	"time"
)

// instantSpeed is the pace at Speed 0, where Azure's slowest operation takes some 20 ms.
const instantSpeed = 20000

// Clock turns simulated durations into real ones.
type Clock struct {
	start time.Time
	speed float64
}

// Timed reports whether Azure's durations are played, that is, Speed is not 0.
func (c Clock) Timed() bool { return c.speed > 0 }

// Now returns the simulated time since the cloud started. At Speed 0 that is real time.
func (c Clock) Now() time.Duration {
	if !c.Timed() {
		return time.Since(c.start)
	}
	return time.Duration(float64(time.Since(c.start)) * c.speed)
}

// Real returns how long the simulated duration d really takes.
func (c Clock) Real(d time.Duration) time.Duration {
	if !c.Timed() {
		return d / instantSpeed
	}
	return time.Duration(float64(d) / c.speed)
}

// Sleep waits for the simulated duration d, or returns ctx's error.
func (c Clock) Sleep(ctx context.Context, d time.Duration) error {
	return sleep(ctx, c.Real(d))
}

// after returns the moment at which the simulated duration d will have passed.
func (c Clock) after(d time.Duration) time.Time { return time.Now().Add(c.Real(d)) }

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
