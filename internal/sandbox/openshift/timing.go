package openshift

import (
	"context"
	"time"
)

// Azure's part of a boot: bootstrap is created in 90 s, and a node 45 s after its config is served.
const (
	kernelBoot      = 45 * time.Second
	checkIn         = 45 * time.Second
	bootstrapDelete = 45 * time.Second
)

// OpenShift's own phases, which Options.Stretch lengthens. They are plausible, not measured.
const (
	imagePull        = 3 * time.Minute
	bootkubeRender   = 5 * time.Minute
	nodeReboot       = time.Minute
	autoApproval     = 20 * time.Second
	nodeStart        = time.Minute
	controlPlaneRoll = 3 * time.Minute
	bootstrapHandoff = 3 * time.Minute
	etcdMemberLeave  = 2 * time.Minute
	serviceAddress   = 90 * time.Second
	podGrace         = 30 * time.Second
)

// work spends one of OpenShift's phases, and reports whether ctx outlived it.
func (g *Guests) work(ctx context.Context, d time.Duration) bool {
	return g.clock.Sleep(ctx, time.Duration(float64(d)*g.stretch)) == nil
}

// deadline is the real length of a limit that a client is meant to beat. Speed 0 shortens work, but not these.
func (g *Guests) deadline(d time.Duration) time.Duration {
	if g.clock.Timed() {
		return g.clock.Real(d)
	}
	return d
}

// await blocks until done holds, and reports whether ctx outlived that. It asks again only after something has changed,
// and pauses first, so that a burst of changes costs one look.
func (g *Guests) await(ctx context.Context, done func() bool) bool {
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 50*time.Millisecond) {
		inCloud, inGuests := g.cloud.Changed(), read(g, func() chan struct{} { return g.changed })
		if done() {
			return true
		}
		select {
		case <-inCloud:
		case <-inGuests:
		case <-ctx.Done():
		}
		if g.clock.Timed() {
			pause = g.clock.Real(5 * time.Second)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return false
}

// setback is why an attempt failed, and how long it took to find out. The zero value is success.
type setback struct {
	text  string
	takes time.Duration
}

// retry runs attempt until it succeeds, with Ignition's back-off, calling before and failed around each try for the log.
// Real machines go on for ever; once one setback has filled enough of the log, this one waits in silence for another outcome.
func (v *vm) retry(ctx context.Context, attempt func(n int) setback, before func(n int), failed func(text string)) bool {
	patience := 5 * time.Minute
	if v.clock.Timed() {
		patience = time.Hour
	}
	var last setback
	var since time.Duration
	for n, backoff := 1, 200*time.Millisecond; ; n, backoff = n+1, min(2*backoff, 5*time.Second) {
		before(n)
		result := attempt(n)
		if result.text == "" {
			return true
		}
		if result != last {
			last, since = result, v.uptime()
		}
		if !v.sleep(ctx, result.takes) {
			return false
		}
		failed(result.text)
		if !v.sleep(ctx, backoff) || v.uptime()-since > patience && !v.await(ctx, func() bool { return attempt(n+1) != last }) {
			return false
		}
	}
}
