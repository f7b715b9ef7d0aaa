package cloud

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Moment says when a Fault strikes.
type Moment int

// The moments of a Fault.
const (
	BeforeWrite Moment = iota // the request is refused and changes nothing
	AfterWrite                // the request takes effect, and the reply is the error
	InOperation               // the request is accepted and its operation fails; a PUT leaves the resource Failed
)

// Fault is an error that Resource Manager or the blob service gives to matching requests.
type Fault struct {
	Method        string // empty for any
	Path          string // a part of the URL's path, in any case; end it with $ to match the path's end
	When          Moment
	Status        int
	Code, Message string
	RetryAfter    time.Duration // simulated
	Times         int           // 0 means once, a negative number for ever
}

// Inject adds a fault, and returns a function that withdraws it.
func (c *Cloud) Inject(f Fault) (withdraw func()) {
	c.locked(func() { c.faults = append(c.faults, &f) })
	return func() { c.locked(func() { c.withdraw(&f) }) }
}

func (c *Cloud) withdraw(f *Fault) {
	c.faults = slices.DeleteFunc(c.faults, func(other *Fault) bool { return other == f })
}

// mishap is a fault about to strike.
type mishap struct {
	when Moment
	err  *Error
}

func (c *Cloud) withFaults(r *request, passing func(*request) []mishap, serve func() (*reply, *Error)) (*reply, *Error) {
	m := c.injected(r)
	if m.err == nil && c.options.Conditions.Flaky && r.who != owner {
		m = c.flake(r, passing)
	}
	switch {
	case m.err == nil:
		return serve()
	case m.when == InOperation && c.hasOperation(r):
		r.doom = m.err
		return serve()
	case m.when == AfterWrite:
		if _, err := serve(); err != nil {
			return nil, err
		}
	}
	return nil, m.err
}

func (c *Cloud) hasOperation(r *request) bool {
	k, _ := c.kindOf(r.at)
	return k != nil && (r.method == "PUT" && k.create.status != 0 || r.method == "DELETE" && k.delete.status != 0)
}

func (c *Cloud) injected(r *request) mishap {
	for _, f := range c.faults {
		if !oneOf(f.Method, "", r.method) || !strings.Contains(fold(r.url.Path)+"$", fold(f.Path)) {
			continue
		}
		if f.Times == 0 || f.Times == 1 {
			c.withdraw(f)
		}
		f.Times--
		err := refuse(cmp.Or(f.Status, 500), cmp.Or(f.Code, "InternalServerError"), "%s", cmp.Or(f.Message, "An injected fault."))
		return mishap{f.When, err.retryIn(f.RetryAfter)}
	}
	return mishap{}
}

// attempts counts the requests of one method and path.
type attempts struct{ made, faultsInARow int }

// longestStreak is what makes a flaky fault a passing one.
const longestStreak = 3

// roll gives the next number of a sequence of its own for each key, so that
// the order in which parallel requests arrive does not change their luck.
func (c *Cloud) roll(key string) uint64 {
	if c.attempts[key] == nil {
		c.attempts[key] = &attempts{}
	}
	c.attempts[key].made++
	sum := sha256.Sum256(fmt.Append(nil, c.options.Seed, key, c.attempts[key].made))
	return binary.BigEndian.Uint64(sum[:])
}

func (c *Cloud) flake(r *request, passing func(*request) []mishap) mishap {
	key := r.method + " " + fold(r.url.Path) + " " + r.query.Get("comp") + r.header.Get("X-Ms-Range")
	if op := c.operations[r.at.name]; op != nil {
		key = "poll " + op.target
	}
	luck := c.roll(key)
	tries := c.attempts[key]
	if luck%5 != 0 || tries.faultsInARow == longestStreak {
		tries.faultsInARow = 0
		return mishap{}
	}
	tries.faultsInARow++
	menu := passing(r)
	return menu[luck/5%uint64(len(menu))]
}

// armFaults lists the passing faults that Azure is known to give to such a request.
func armFaults(r *request) []mishap {
	menu := []mishap{
		{BeforeWrite, subscriptionThrottled().retryIn(5 * time.Second)},
		{BeforeWrite, refuse(500, "InternalServerError", "An internal error occurred. Please retry.")},
		{BeforeWrite, refuse(503, "ServiceUnavailable", "The service is unavailable. Please retry.").retryIn(2 * time.Second)},
		{AfterWrite, refuse(504, "GatewayTimeout", "The gateway did not receive a response from the provider within the specified time period.")},
	}
	add := func(applies bool, when Moment, err *Error) {
		if applies {
			menu = append(menu, mishap{when, err})
		}
	}
	id, typ, network := r.at.id, r.at.typ, r.at.inNetworkProvider()
	puts, removes := r.method == "PUT", r.method == "DELETE"
	add(same(r.at.namespace, "Microsoft.Compute"), BeforeWrite, computeThrottled().retryIn(5*time.Second))
	add(network && (puts || removes), BeforeWrite, anotherOperation(id))
	add(network && (puts || removes), BeforeWrite, lockedByOperation(id))
	add(network && puts, BeforeWrite, retryable(notProvisioned(id, updating)))
	add(network && puts, BeforeWrite, notProvisioned(id, updating))
	add(network && puts, InOperation, retryable(notProvisioned(id, updating)))
	add(network && puts, InOperation, superseded())
	add(same(typ, nicType) && removes, BeforeWrite, nicReserved(id))
	add(same(typ, accountType) && (puts || removes), BeforeWrite, accountBusy())
	add(same(typ, assignmentType) && puts, BeforeWrite, principalNotFound(r.doc.Str("properties.principalId")))
	add(same(typ, definitionType) && puts, BeforeWrite, parentNotFound(r.at))
	add(oneOf(typ, privateZoneType, galleryType, definitionType) && removes, BeforeWrite, hasNested(id))
	return menu
}

func blobFaults(*request) []mishap {
	busy := mishap{BeforeWrite, refuse(503, "ServerBusy", "The server is currently unable to receive requests. Please retry your request.")}
	return []mishap{busy, busy, {AfterWrite, refuse(500, "OperationTimedOut", "The operation could not be completed within the permitted time.")}}
}
