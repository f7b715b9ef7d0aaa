package cloud

import (
	"cmp"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// lease runs on the wall clock, by which its holder renews it.
type lease struct {
	id       string
	duration time.Duration // negative for ever
	renewed  time.Time
	broken   time.Time // when a break takes effect
}

func (l lease) state() string {
	switch {
	case l.id == "":
		return "available"
	case time.Now().Before(l.broken):
		return "breaking"
	case !l.broken.IsZero():
		return "broken"
	case l.duration > 0 && time.Since(l.renewed) >= l.duration:
		return "expired"
	}
	return "leased"
}

func (l lease) held() bool { return oneOf(l.state(), "leased", "breaking") }

func (l lease) status() string {
	if l.held() {
		return "locked"
	}
	return "unlocked"
}

func (b *blobRequest) checkLease() *Error {
	id, l := b.header.Get("X-Ms-Lease-Id"), cmp.Or(b.blob, &blob{}).lease
	switch {
	case l.held() && id == "":
		return refuse(412, "LeaseIdMissing", "There is currently a lease on the blob and no lease ID was specified in the request.")
	case l.held() && !same(id, l.id):
		return refuse(412, "LeaseIdMismatchWithBlobOperation", "The lease ID specified did not match the lease ID for the blob.")
	case !l.held() && id != "" && same(id, l.id):
		return refuse(412, "LeaseLost", "A lease ID was specified, but the lease for the blob has expired.")
	case !l.held() && id != "":
		return refuse(412, "LeaseNotPresentWithBlobOperation", "There is currently no lease on the blob.")
	}
	return nil
}

func (b *blobRequest) leaseBlob() (*reply, *Error) {
	if b.blob == nil {
		return nil, blobNotFound()
	}
	if err := b.conditions(); err != nil {
		return nil, err
	}
	l, out := &b.blob.lease, b.blob.answer(200)
	proposed := b.header.Get("X-Ms-Proposed-Lease-Id")
	if proposed != "" && uuid.Validate(proposed) != nil {
		return nil, refuse(400, "InvalidHeaderValue", "A lease ID must be a GUID.")
	}
	switch action := b.header.Get("X-Ms-Lease-Action"); {
	case action == "acquire":
		return b.acquireLease(cmp.Or(proposed, uuid.NewString()))
	case l.id == "":
		return nil, refuse(409, "LeaseNotPresentWithLeaseOperation", "There is currently no lease on the blob.")
	case action == "break":
		wait := l.breakAfter(b.header.Get("X-Ms-Lease-Break-Period"))
		out.status = 202
		out.set("X-Ms-Lease-Time", strconv.Itoa(int(wait.Seconds())))
		return out, nil
	case !same(b.header.Get("X-Ms-Lease-Id"), l.id):
		return nil, refuse(409, "LeaseIdMismatchWithLeaseOperation", "The lease ID specified did not match the lease ID for the blob.")
	case action == "release":
		*l = lease{}
	case !l.broken.IsZero():
		return nil, refuse(409, "LeaseIsBrokenAndCannotBeRenewed", "The lease ID matched, but the lease has been broken explicitly and cannot be renewed.")
	case action == "renew" && !l.held() && b.blob.modified.After(l.renewed.Add(l.duration)):
		return nil, refuse(409, "LeaseIdMismatchWithLeaseOperation", "The lease has expired, and the blob has been changed since.")
	case action == "renew":
		l.renewed = time.Now()
	case action == "change" && proposed != "":
		l.id = proposed
	default:
		return nil, refuse(400, "InvalidHeaderValue", "The lease action '%s' is invalid.", action)
	}
	out.set("X-Ms-Lease-Id", l.id)
	return out, nil
}

func (b *blobRequest) acquireLease(id string) (*reply, *Error) {
	duration, _ := strconv.Atoi(b.header.Get("X-Ms-Lease-Duration")) // an invalid one is out of range
	switch l := b.blob.lease; {
	case duration != -1 && (duration < 15 || duration > 60):
		return nil, refuse(400, "InvalidHeaderValue", "A lease lasts 15 to 60 seconds, or -1 for ever.")
	case l.held() && (!same(id, l.id) || !l.broken.IsZero()):
		return nil, refuse(409, "LeaseAlreadyPresent", "There is already a lease present.")
	}
	b.blob.lease = lease{id: id, duration: seconds(duration), renewed: time.Now()}
	out := b.blob.answer(201)
	out.set("X-Ms-Lease-Id", id)
	return out, nil
}

// breakAfter ends the lease after the given seconds, or when it would run out if that is sooner.
func (l *lease) breakAfter(period string) time.Duration {
	wait := max(0, l.duration-time.Since(l.renewed))
	if n, err := strconv.Atoi(period); err == nil && (l.duration < 0 || seconds(n) < wait) {
		wait = seconds(n)
	}
	if end := time.Now().Add(wait); l.broken.IsZero() || end.Before(l.broken) {
		l.broken = end
	}
	return max(0, time.Until(l.broken))
}
